#include "session/event_printer.h"

#include "base/thread.h"

#include <errno.h>
#include <inttypes.h>

#define MOST_QUEUED 1000
#define MOST_GLITCHES 100 /* in a second; BPF limits the findings */

typedef VEC(struct live_event) event_list;

struct event_printer {
	struct notices *notices;
	pthread_t thread;
	uint64_t withheld_seen, dropped, glitches;
	struct books *books; /* or NULL */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work;
	event_list queue;
	uint64_t unshown;
	bool finishing;
};

static void print(struct notices *notices, const event_list *events, uint64_t unshown)
{
	VEC_EACH(event, events) {
		char *text = event_text(event, this_moment());

		if (text)
			notify_as_is(notices, CBT_NOTICE_EVENT, text);
		free(text);
	}
	if (unshown)
		notify(notices, CBT_NOTICE_EVENT,
		       "%" PRIu64 " more events were not shown; the report counts them all",
		       unshown);
}

static void *run(void *argument)
{
	struct event_printer *printer = argument;

	pthread_setname_np(pthread_self(), "cbtrace-events");
	for (bool finishing = false; !finishing;) {
		event_list events;
		uint64_t unshown;

		pthread_mutex_lock(&printer->lock);
		while (!printer->queue.count && !printer->unshown && !printer->finishing)
			pthread_cond_wait(&printer->has_work, &printer->lock);
		events = printer->queue;
		unshown = printer->unshown;
		finishing = printer->finishing;
		printer->queue = (event_list){ 0 };
		printer->unshown = 0;
		pthread_mutex_unlock(&printer->lock);
		print(printer->notices, &events, unshown);
		VEC_FREE(&events);
	}
	return NULL;
}

struct event_printer *event_printer_start(struct notices *notices, struct cbt_error *error)
{
	struct event_printer *printer = malloc(sizeof(*printer));

	if (printer) {
		*printer = (struct event_printer){ .notices = notices,
						   .lock = PTHREAD_MUTEX_INITIALIZER,
						   .has_work = PTHREAD_COND_INITIALIZER };
		errno = start_quiet_thread(&printer->thread, run, printer);
	}
	if (printer && !errno)
		return printer;
	fail(error, "cannot start a thread: %m");
	free(printer);
	return NULL;
}

static void unlock_and_wake(struct event_printer *printer)
{
	pthread_cond_signal(&printer->has_work);
	pthread_mutex_unlock(&printer->lock);
}

void event_printer_finish(struct event_printer *printer)
{
	if (!printer)
		return;
	if (printer->books)
		printer->books->on_glitch = NULL;
	pthread_mutex_lock(&printer->lock);
	printer->finishing = true;
	unlock_and_wake(printer);
	pthread_join(printer->thread, NULL);
	free(printer);
}

static void enqueue(struct event_printer *printer, const struct live_event *event)
{
	pthread_mutex_lock(&printer->lock);
	if (printer->queue.count == MOST_QUEUED || !VEC_APPEND(&printer->queue, event, 1))
		printer->dropped++;
	unlock_and_wake(printer);
}

void event_printer_add(struct event_printer *printer, const struct finding_event *event)
{
	enqueue(printer, &(struct live_event){ .finding = *event });
}

static void add_glitch(void *listener, const struct glitch_event *event)
{
	struct event_printer *printer = listener;

	if (printer->glitches++ < MOST_GLITCHES)
		enqueue(printer, &(struct live_event){ true, .glitch = *event });
	else
		printer->dropped++;
}

void event_printer_listen(struct event_printer *printer, struct books *books)
{
	printer->books = books;
	books->on_glitch = add_glitch;
	books->listener = printer;
}

void event_printer_report_withheld(struct event_printer *printer, uint64_t withheld)
{
	pthread_mutex_lock(&printer->lock);
	printer->unshown += withheld - printer->withheld_seen + printer->dropped;
	printer->withheld_seen = withheld;
	printer->dropped = printer->glitches = 0;
	unlock_and_wake(printer);
}
