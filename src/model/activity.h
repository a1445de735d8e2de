/* How one thread of a traced process spent its time, whether or not it ran a callback. */
#ifndef MODEL_ACTIVITY_H
#define MODEL_ACTIVITY_H

#include "model/wait_chain.h"

#include <stdint.h>

struct stack;

/* Without a function: the rest of that module. */
struct code_samples {
	const char *module, *function;
	uint64_t count;
};

typedef VEC(struct code_samples) code_sample_list; /* most first */

/* The thread took unusually long to come back to its main wait. The rest of the time, it slept. */
struct thread_stall {
	int64_t start_ns; /* of its wake-up */
	uint64_t duration_ns, cpu_ns, ready_ns;
	int64_t resumed_ns; /* when it last got a core */
	int waker;	    /* a thread of its process, or 0 */
	/* The posts that its semaphore had gathered, and the usual rounds that had passed by then.
	 */
	uint64_t requests, requests_due;
};

struct thread_activity {
	int pid, tid, priority;
	const char *comm, *policy;
	uint64_t run_ns;	   /* the length of its run: a merged snapshot has several */
	uint64_t observed_ns;	   /* the part of that which the figures cover */
	uint64_t cpu_ns, ready_ns; /* the second is time spent waiting for a core */
	uint64_t saturated_ns;	   /* in stretches where it hardly slept */

	const char *main_wait;	/* the syscall in which it sleeps most */
	uint64_t rounds;	/* wake-ups from that */
	uint64_t steady_rounds; /* those about as long as the one before */
	uint64_t period_ns;	/* their mean */
	int waker;		/* the thread of its process that began most rounds, or 0 */
	uint64_t rounds_by_waker;

	/* Its input was always there already, so its main wait is part of its work. */
	bool backlogged;
	int producer; /* of that input, or 0. Alone: it may take all its input in each round */
	const struct stack *wait_stack;

	code_sample_list samples;
	uint64_t stall_count;
	VEC(struct thread_stall) stalls; /* the longest, by time */
	wait_chain stall_chain;		 /* of the longest of all; or empty */
	bool hung; /* it waited for one mutex all along: that chain only names it and the holder */
};

void thread_activity_free(struct thread_activity *thread);

#endif
