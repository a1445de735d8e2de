/* CPU quotas that hold up a thread of a graph, or one that feeds a stream, if it is not traced. */
#ifndef BPF_GRAPHS_QUOTAS_H
#define BPF_GRAPHS_QUOTAS_H

#include "graphs/graphs.h"
#include "sched/incidents.h"

#define CORE_WAITS 256

/* By tid. Two in one slot can only cost each other a cause. */
static struct core_wait {
	__u64 since, over_quota;
	__u32 tid;
} core_waits[CORE_WAITS];

/* No quota holds a real-time thread. */
static __always_inline bool may_meet_quota(const struct task_struct *task)
{
	return settings.graphs && task->prio >= MAX_RT_PRIO &&
	       (may_be_of_graph(task->pid) || find_feeder(task->tgid));
}

static __always_inline void quotas_ready(struct task_struct *task, __u64 now)
{
	if (may_meet_quota(task))
		AT(core_waits, task->pid) =
			(struct core_wait){ now, time_over_quota(task), task->pid };
}

static __always_inline void quotas_switch_in(struct task_struct *task, __u64 now)
{
	struct core_wait *wait = &AT(core_waits, task->pid);
	__u64 over_quota;

	if (!may_meet_quota(task) || wait->tid != (__u32)task->pid)
		return;
	wait->tid = 0;
	over_quota = now - wait->since > NOTABLE_NS ? time_over_quota(task) : 0;
	if (over_quota > wait->over_quota)
		send_quota(task, wait->since, now, over_quota - wait->over_quota);
}

#endif
