/* What our programs cost a thread: a sample of their runs is timed in place, cold caches and all.
 */
#ifndef BPF_SELF_COST_H
#define BPF_SELF_COST_H

#include "thread.h"

#define RUNS_ALL_TIMED 1024 /* a thread's first ones, so that a short trace has an estimate */
#define RUNS_PER_SAMPLE 32
#define GOLDEN_RATIO 0x9e3779b9U /* its multiples keep step with no pattern of runs */

int start_timing_run(struct thread *thread, enum trap trap);
int stop_timing_run(struct thread *thread);

/* Around a program's work for a thread. A program that interrupts it ends the timing early. */
static __always_inline void begin_run(struct thread *thread, enum trap trap)
{
	__u32 run = ++thread->timed.runs;

	if (run < RUNS_ALL_TIMED || run * GOLDEN_RATIO < NONE / RUNS_PER_SAMPLE)
		start_timing_run(thread, trap);
}

static __always_inline void end_run(struct thread *thread)
{
	if (thread->timed.start)
		stop_timing_run(thread);
}

#endif
