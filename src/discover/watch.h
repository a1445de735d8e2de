/* A short look at how the threads of one process wait. */
#ifndef DISCOVER_WATCH_H
#define DISCOVER_WATCH_H

#include "frameworks/stack.h"
#include "plan/plan.h"

#define WATCH_MAX_SAMPLES 256

/* One return from a syscall that can wait. */
struct wait_sample {
	pid_t tid;
	struct wait_identity wait;
	uint64_t returned_at;
	uint64_t sleeps, cpu_ns; /* the thread's totals so far */
	struct raw_stack stack;
	uint32_t stack_id;
	pid_t waker; /* the thread of its process that last woke it, or 0 */
};

/* For each thread, its first WATCH_MAX_SAMPLES waits, in order. */
struct watch {
	VEC(struct wait_sample) samples;
	uint64_t duration_ns;
};

#endif
