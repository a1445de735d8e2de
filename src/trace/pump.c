/* The trace's own thread: it answers BPF at once, and ten times a second keeps house. */
#include "trace/builder.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void tick(struct cbt_trace *trace)
{
	struct state *state = trace->kernel->state;

	drain(trace);
	if (++trace->ticks % TICKS_PER_SECOND == 0) {
		events_show_withheld(trace);
		for (int quota = 0; quota < QUOTAS; quota++)
			STORE(state->quotas_used[quota], 0);
	}
	targets_tick(trace);
	watcher_tick(trace);
	fast_exit_tick(trace);
	handover_tick(trace);
	apply_plan_or_warn(trace);
}

static void *pump(void *argument)
{
	struct cbt_trace *trace = argument;
	struct pollfd sources[] = { { trace->stop_fd, POLLIN, 0 },
				    { trace->kernel->maps.ring, POLLIN, 0 } };
	uint64_t next_tick = now_ns() + TICK_NS;

	pthread_setname_np(pthread_self(), "cbtrace-pump");
	while (!sources[0].revents) {
		uint64_t now = now_ns();

		poll(sources, 2, now < next_tick ? (int)((next_tick - now) / MILLISECOND) + 1 : 0);
		pthread_mutex_lock(&trace->lock);
		if (now_ns() >= next_tick) {
			tick(trace);
			next_tick += (now_ns() - next_tick) / TICK_NS * TICK_NS + TICK_NS;
		} else {
			records_consume(trace);
		}
		calibrate(trace);
		pthread_mutex_unlock(&trace->lock);
	}
	return NULL;
}

int pump_start(struct cbt_trace *trace, struct cbt_error *error)
{
	trace->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (trace->stop_fd < 0)
		return fail(error, "cannot make an eventfd: %m");
	trace->pumping = true;
	errno = start_quiet_thread(&trace->pump, pump, trace);
	if (!errno)
		return 0;
	trace->pumping = false;
	return fail(error, "cannot start a thread: %m");
}

void pump_stop(struct cbt_trace *trace)
{
	bool was_pumping;

	pthread_mutex_lock(&trace->lock);
	was_pumping = trace->pumping;
	trace->pumping = false;
	pthread_mutex_unlock(&trace->lock);
	if (was_pumping) {
		eventfd_write(trace->stop_fd, 1);
		pthread_join(trace->pump, NULL);
	}
}
