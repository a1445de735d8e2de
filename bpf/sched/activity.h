/* The time of every thread of a traced process. Strangers pay only for the filter. */
#ifndef BPF_SCHED_ACTIVITY_H
#define BPF_SCHED_ACTIVITY_H

#include "sched/sched.h"

/*
 * Both are true if that ends a long wait of a stalled thread. WAKER is the current thread's id as
 * user space sees it; 0 for an interrupt or a stranger.
 */
int activity_woken(__u32 tid, __u32 waker, __u64 now);
int activity_switch_in(__u32 tid, __u64 now);
/* These four are about the current thread. */
int activity_switch_out(__u32 task_state, __u64 now);
int activity_sample(void);
int activity_count_requests(void);
int activity_exit(void);
/* The thread of its own process that last woke the current one, or 0. */
__u32 activity_last_waker(void);

static __always_inline bool may_be_traced(const struct task_struct *task)
{
	return may_trace_process(task->tgid);
}

static __always_inline bool note_waking(const struct task_struct *task, bool by_interrupt,
					__u64 now)
{
	struct task_struct *waker = bpf_get_current_task_btf();

	return may_be_traced(task) &&
	       activity_woken(task->pid,
			      waker->tgid == task->tgid && !by_interrupt ? visible_tid(waker) : 0,
			      now);
}

#endif
