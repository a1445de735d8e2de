#include "base/meter.h"

#include "base/clock.h"
#include "base/thread.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define BRIEF_NS (SECOND / 2)
#define FIRST_LINE_NS SECOND
#define BETWEEN_LINES_NS (2 * SECOND)

struct meter {
	meter_show_fn *show;
	void *context;
	pthread_t thread;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	uint64_t began_at, line_at; /* 0 at rest */
	char text[400];
	bool cancelled, gave_up, ending;
};

static void show_line(struct meter *meter)
{
	char line[sizeof(meter->text) + 40];
	uint64_t now = now_ns();

	snprintf(line, sizeof(line), "%s; %u s so far", meter->text,
		 (unsigned)((now - meter->began_at) / SECOND));
	meter->line_at = now + BETWEEN_LINES_NS;
	pthread_mutex_unlock(&meter->lock);
	meter->show(meter->context, line);
	pthread_mutex_lock(&meter->lock);
}

static void *run(void *argument)
{
	struct meter *meter = argument;

	pthread_mutex_lock(&meter->lock);
	while (!meter->ending) {
		/* Work that begins during this sleep has no line due before its end. */
		uint64_t now = now_ns(), due = now + FIRST_LINE_NS;

		if (meter->line_at && meter->line_at < due)
			due = meter->line_at;
		if (due <= now)
			show_line(meter);
		else
			pthread_cond_clockwait(
				&meter->changed, &meter->lock, CLOCK_MONOTONIC,
				&(struct timespec){ (time_t)(due / SECOND), (long)(due % SECOND) });
	}
	pthread_mutex_unlock(&meter->lock);
	return NULL;
}

struct meter *meter_new(meter_show_fn *show, void *context)
{
	struct meter *meter = malloc(sizeof(*meter));
	int cause;

	if (!meter)
		return NULL;
	*meter = (struct meter){ show, context, .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	cause = start_quiet_thread(&meter->thread, run, meter);
	if (!cause)
		return meter;
	free(meter);
	errno = cause;
	return NULL;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	pthread_mutex_lock(&meter->lock);
	meter->ending = true;
	pthread_cond_signal(&meter->changed);
	pthread_mutex_unlock(&meter->lock);
	pthread_join(meter->thread, NULL);
	free(meter);
}

bool meter_step(struct meter *meter, const char *doing, const char *name, size_t done, size_t total)
{
	uint64_t now = now_ns();
	bool goes_on;

	if (!meter)
		return true;
	pthread_mutex_lock(&meter->lock);
	if (!meter->began_at) {
		meter->began_at = now;
		meter->line_at = now + FIRST_LINE_NS;
	}
	snprintf(meter->text, sizeof(meter->text), "%s %.255s: %zu%%", doing, name,
		 total ? done * 100 / total : 0);
	meter->gave_up |= meter->cancelled && now - meter->began_at > BRIEF_NS;
	goes_on = !meter->gave_up;
	pthread_mutex_unlock(&meter->lock);
	return goes_on;
}

bool meter_rest(struct meter *meter)
{
	bool is_whole;

	pthread_mutex_lock(&meter->lock);
	is_whole = !meter->gave_up;
	meter->began_at = meter->line_at = 0;
	pthread_mutex_unlock(&meter->lock);
	return is_whole;
}

void meter_cancel(struct meter *meter)
{
	pthread_mutex_lock(&meter->lock);
	meter->cancelled = true;
	pthread_mutex_unlock(&meter->lock);
}
