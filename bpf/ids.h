/* Ids as user space sees them, in its pid namespace. */
#ifndef BPF_IDS_H
#define BPF_IDS_H

#include "common.h"

#define NO_IDS (~0ULL)
#define ID_BITS 22 /* PID_MAX_LIMIT */
#define ID_MASK ((1 << ID_BITS) - 1)

extern __u64 known_ids[THREAD_FILTER_SIZE]; /* by the kernel's own tid */

__u32 visible_id(__u64 pid_address);
__u64 remember_ids(__u32 tid, __u64 pid, __u64 visible);

/* A slot has the rest of the tid and both ids in one word, which no other core can tear. */
static __always_inline __u64 tag_of(__u32 tid)
{
	return tid / THREAD_FILTER_SIZE + 1;
}

static __always_inline __u64 recall_ids(__u32 tid)
{
	__u64 known = ONCE(AT(known_ids, tid));

	return known >> 2 * ID_BITS == tag_of(tid)
		       ? (known >> ID_BITS & ID_MASK) << 32 | (known & ID_MASK)
		       : NO_IDS;
}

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
