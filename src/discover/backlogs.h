/*
 * A consumer that has fallen behind never waits for its input, so no wake-up shows whose work it
 * does. If that work sleeps, as for a GPU, the thread even looks like a healthy timer.
 */
#ifndef DISCOVER_BACKLOGS_H
#define DISCOVER_BACKLOGS_H

#include "discover/threads.h"
#include "discover/wait_pattern.h"

#define MOST_SEMAPHORE_CALLS 32

struct semaphore_call {
	pid_t tid;
	uint64_t semaphore;
	bool posts;
};

/* Starts zeroed, but for the first. */
struct backlog_search {
	struct thread_set *threads;

	VEC(struct backlog) suspects;
	int take_probe, post_probe; /* or -1; set with probed_at */
	struct semaphore_call calls[MOST_SEMAPHORE_CALLS];
	size_t call_count;
	uint64_t probed_at;
};

void backlogs_free(struct backlog_search *search);

/* Adds to the plan's backlogs, or probes a few semaphore calls in order to. */
void backlogs_look(struct backlog_search *search, const struct process_waits *waits);

bool backlogs_want_probe(const struct backlog_search *search, size_t probe);
void backlogs_saw_call(struct backlog_search *search, size_t probe, pid_t tid, uint64_t semaphore);

#endif
