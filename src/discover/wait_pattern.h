/* What a watch shows of each thread: how it waits, and whether it does so periodically. */
#ifndef DISCOVER_WAIT_PATTERN_H
#define DISCOVER_WAIT_PATTERN_H

#include "discover/polling.h"
#include "discover/watch.h"
#include "process/process.h"
#include "process/threads.h"

#define MIN_PERIOD_NS 250000

/* One of a thread's waits. */
struct wait_pattern {
	struct wait_identity wait;
	struct raw_stack stack;		   /* borrowed from the watch */
	const struct framework *framework; /* whose wait it is, or NULL */
	size_t returns, wakeups;	   /* the second are the returns that had slept */
	uint64_t waited_ns, period_ns;
	uint32_t stack_id;
	pid_t waker;	   /* the thread of its process that ends it most often, or 0 */
	size_t waker_lead; /* over all others */
	bool only_when_blocking, steady;
};

struct thread_waits {
	struct process_thread thread;
	VEC(struct wait_pattern) patterns;
	const struct wait_pattern
		*main; /* the outermost steady one, or else where it sleeps most */
	size_t wakeups;
	double wakeup_rate; /* a second */
	double load;	    /* of one core */
	struct polling polling;
	bool works_in_step; /* see defers_work_from */
};

/* The threads that woke, or are real-time: those of frameworks first, then real-time, then busy
 * ones. */
struct process_waits {
	VEC(struct thread_waits) threads;
};

/* False when out of memory. Free WAITS either way. */
bool waits_measure(struct process_waits *waits, const struct process *process,
		   const struct watch *watch);
void waits_free(struct process_waits *waits);

const struct wait_pattern *pattern_of_wait(const struct thread_waits *thread,
					   const struct wait_identity *wait);
bool wait_is_same(const struct wait_identity *a, const struct wait_identity *b);
bool wait_is_sleep(const struct wait_identity *wait);

#endif
