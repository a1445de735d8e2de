#include "self/cost.h"

#include "calls/calls.h"

#define LONGEST_RUN_NS 100000 /* the rest is an interrupt's or the hypervisor's */

static __always_inline __u32 innermost_node(struct thread *thread)
{
	struct frame *frame = &AT(thread->frames, thread->depth - 1);

	if (thread->depth)
		return frame->flags & FRAME_SKIPPED ? NONE : frame->node;
	/* All that a thread with cycles does is for them, also its wait. */
	return thread->choice.calling == CALLING_NONE ? NONE : thread->last_root;
}

GLOBAL int start_timing_run(struct thread *thread, enum trap trap)
{
	if (!thread)
		return 0;
	thread->timed.node = innermost_node(thread);
	thread->timed.depth = thread->depth;
	thread->timed.trap_ns = AT(control.trap_ns, trap);
	thread->timed.weight = thread->timed.runs < RUNS_ALL_TIMED ? 1 : RUNS_PER_SAMPLE;
	thread->timed.start = bpf_ktime_get_ns();
	return 0;
}

/* A run that opens or closes a call is that call's. */
GLOBAL int stop_timing_run(struct thread *thread)
{
	__u64 ns = bpf_ktime_get_ns(), start;
	__u32 node;

	if (!thread)
		return 0;
	start = ONCE(thread->timed.start);
	thread->timed.start = 0;
	node = thread->depth > thread->timed.depth ? innermost_node(thread) : thread->timed.node;
	if (!start || node == NONE)
		return 0;
	ns = ns - start < LONGEST_RUN_NS ? ns - start : LONGEST_RUN_NS;
	ADD(AT(nodes.entries, node).cost_ns, (ns + thread->timed.trap_ns) * thread->timed.weight);
	return 0;
}
