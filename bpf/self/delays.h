/* Time that a thread loses to us. */
#ifndef BPF_SELF_DELAYS_H
#define BPF_SELF_DELAYS_H

#include "sched/sched.h"

/* The current thread is falling into an uninterruptible sleep. */
int is_in_probe_trap(struct thread *thread);

/* THREAD, runnable since READY, gets CPU now: charges what was our doing, and returns it. */
__u64 charge_wait(struct thread *thread, struct cpu *cpu, __u64 ready, __u64 now);

/* FRAME has closed after NS, and something was charged: tells user space if that matters. */
int send_delay(struct thread *thread, struct frame *frame, __u64 ns, __u64 wakeup_ns,
	       bool made_late);

#endif
