/* Holding a launched thread until user space has acted on its record. */
#ifndef BPF_SCHED_HOLDS_H
#define BPF_SCHED_HOLDS_H

#include "ring.h"

#include "abi/holds.h"

/* A perf event for each CPU, on which that CPU's catcher waits. */
MAP(bells, PERF_EVENT_ARRAY, __u32, __u32, 0, 0);

extern struct holds holds;

/* Returns the slot in struct holds plus one, or 0 if the current thread runs on. */
__u32 hold_thread(__u32 pid, __u32 tid);
int await_interrupt(void);

/* The record is how it comes to be released. A call of call_catcher must follow. */
static __always_inline void submit_and_hold(struct record_header *header)
{
	header->stop = hold_thread(header->pid, header->tid);
	submit(header, AT_ONCE);
}

/* If TID is about to run here with its stop uncaught, has this CPU's catcher run first. */
static __always_inline bool ring_bell(void *context, __u32 tid)
{
	struct rings *rings = &AT(holds.rings, tid);
	__u32 left = ONCE(rings->left);

	if (!left || rings->global_tid != tid)
		return false;
	rings->left = left - 1;
	return !bpf_perf_event_output(context, &bells, BPF_F_CURRENT_CPU, &rings->left, 1);
}

static __always_inline void call_catcher(void *context)
{
	if (ring_bell(context, current_tid()))
		await_interrupt();
}

static __always_inline bool has_no_probes(__u32 tgid)
{
	return AT(holds.without_probes, tgid) == tgid;
}

#endif
