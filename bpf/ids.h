/* Ids as user space sees them, in its pid namespace. */
#ifndef BPF_IDS_H
#define BPF_IDS_H

#include "common.h"

#define NO_IDS (~0ULL)

extern __u64 known_ids[THREAD_FILTER_SIZE]; /* by the kernel's own tid */

__u32 visible_id(__u64 pid_address);
__u64 recall_ids(__u32 tid);
__u64 remember_ids(__u32 tid, __u64 pid, __u64 visible);

static __always_inline __u32 visible_tid(struct task_struct *task)
{
	return settings.pid_namespace ? visible_id((__u64)BPF_CORE_READ(task, thread_pid))
				      : task->pid;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return settings.pid_namespace ? visible_tid(task->group_leader) : task->tgid;
}

/*
 * The pid in the upper half, and the tid in the lower, of a task that has had its first wake-up.
 * Every switch asks, and to look them up costs several cache misses.
 */
static __always_inline __u64 visible_ids(struct task_struct *task)
{
	__u64 ids;

	if (!settings.pid_namespace)
		return (__u64)task->tgid << 32 | (__u32)task->pid;
	ids = recall_ids(task->pid);
	return ids != NO_IDS ? ids : remember_ids(task->pid, visible_pid(task), visible_tid(task));
}

/* For a task that is yet to run: its tid may have been another's. */
static __always_inline void forget_ids(const struct task_struct *task)
{
	if (settings.pid_namespace)
		ONCE(AT(known_ids, task->pid)) = 0;
}

#endif
