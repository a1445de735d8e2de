/* What a watch shows of each thread: how it waits, and whether it does so periodically. */
#ifndef PLAN_RHYTHM_H
#define PLAN_RHYTHM_H

#include "plan/frameworks.h"

#define MIN_PERIOD_NS 250000

/* One of a thread's waits. */
struct rhythm {
	struct wait_identity wait;
	struct raw_stack stack;		   /* borrowed from the watch */
	const struct framework *framework; /* whose wait it is, or NULL */
	size_t returns, wakeups;	   /* the second are the returns that had slept */
	uint64_t waited_ns, period_ns;
	bool only_when_blocking, steady;
};

struct thread_rhythms {
	struct process_thread thread;
	VEC(struct rhythm) waits;
	const struct rhythm *main; /* the outermost steady one, or else where it sleeps most */
	size_t wakeups;
	double load;	    /* of one core */
	bool works_in_step; /* see defers_work */
};

/* The threads that slept and woke: those of frameworks first, then real-time, then busy ones. */
struct rhythms {
	VEC(struct thread_rhythms) threads;
};

/* False when out of memory. Free RHYTHMS either way. */
bool rhythms_measure(struct rhythms *rhythms, const struct process *process,
		     const struct watch *watch);
void rhythms_free(struct rhythms *rhythms);

const struct rhythm *rhythm_of_wait(const struct thread_rhythms *thread,
				    const struct wait_identity *wait);
bool wait_is_same(const struct wait_identity *a, const struct wait_identity *b);
bool periods_agree(uint64_t a_ns, uint64_t b_ns);

#endif
