/* The time of every thread of a traced process. Strangers pay only for the filter. */
#ifndef BPF_SCHED_ACTIVITY_H
#define BPF_SCHED_ACTIVITY_H

#include "sched/sched.h"

/* WAKER is the current thread's id as user space sees it; 0 for an interrupt or a stranger. */
int activity_woken(__u32 tid, __u32 waker);
/* These three are about the current thread. */
int activity_switch_out(__u32 task_state, __u64 now);
int activity_sample(void);
int activity_exit(void);
int activity_switch_in(__u32 tid, __u64 now);
/* The thread of its own process that last woke the current one, or 0. */
__u32 activity_last_waker(void);

static __always_inline bool may_be_traced(const struct task_struct *task)
{
	return AT(filters.processes, task->tgid);
}

static __always_inline void note_waking(const struct task_struct *task)
{
	struct task_struct *waker;
	struct cpu *cpu;

	if (!may_be_traced(task))
		return;
	cpu = this_cpu();
	waker = bpf_get_current_task_btf();
	activity_woken(task->pid,
		       cpu && waker->tgid == task->tgid && !cpu->hard_irq &&
				       !(cpu->soft_irq && cpu->soft_irq_tid == waker->pid)
			       ? visible_tid(waker)
			       : 0);
}

static __always_inline void note_switch(const struct task_struct *previous,
					const struct task_struct *next, __u32 task_state, __u64 now)
{
	if (may_be_traced(previous))
		activity_switch_out(task_state, now);
	if (may_be_traced(next))
		activity_switch_in(next->pid, now);
}

#endif
