/*
 * A consumer that has fallen behind never waits for its input, so no wake-up shows whose work it
 * does. If that work sleeps, as for a GPU, the thread even looks like a healthy timer.
 */
#ifndef DISCOVER_BACKLOGS_H
#define DISCOVER_BACKLOGS_H

#include "discover/threads.h"
#include "discover/wait_pattern.h"

#define MOST_QUEUE_CALLS 64

/* What a queue between two threads is made of. */
enum queue_function {
	QUEUE_TAKE,
	QUEUE_POST,
	QUEUE_SIGNAL,
	QUEUE_BROADCAST,
	QUEUE_LOCK,
	QUEUE_FUNCTIONS
};

struct queue_call {
	pid_t tid;
	uint64_t object; /* the semaphore, condition or mutex */
	enum queue_function function;
};

/* Starts zeroed, but for the first. */
struct backlog_search {
	struct thread_set *threads;

	VEC(struct backlog) suspects;
	VEC(pid_t) unheard; /* possible producers that wake nobody */
	struct module *library;
	size_t probes[QUEUE_FUNCTIONS]; /* indexes in the plan, + 1 */
	struct queue_call calls[MOST_QUEUE_CALLS];
	size_t call_count;
	uint64_t probed_at;
};

void backlogs_free(struct backlog_search *search);

/* Adds to the plan's backlogs, or probes a few calls of the C library in order to. */
void backlogs_look(struct backlog_search *search, const struct process_waits *waits);

bool backlogs_want_probe(const struct backlog_search *search, size_t probe);
void backlogs_saw_call(struct backlog_search *search, size_t probe, pid_t tid, uint64_t object);

#endif
