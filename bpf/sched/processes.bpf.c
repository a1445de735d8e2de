/*
 * The traced processes, through fork, exec and exit. An exit is dealt with here and now, and needs
 * no word to user space: the id may be a stranger's before user space next runs.
 */
#include "calls/calls.h"
#include "graphs/graphs.h"
#include "sched/activity.h"
#include "sched/holds.h"
#include "sched/incidents.h"
#include "sched/sched.h"
#include "stacks/stacks.h"

#include <bpf/bpf_tracing.h>

struct filters filters = { 0 };

/* 0 is the serial and first generation of a process that user space has added. */
static __u32 last_generation;

GLOBAL int announce_code(struct process_entry *process, bool is_fork)
{
	__u32 tgid = current_tgid();
	struct code_record *record;

	if (!process)
		return 0;
	ADD(AT(epochs.by_tgid, tgid), 1);
	record = RESERVE(code);
	if (!record) {
		count_loss(LOST_PROCESSES);
		return 0;
	}
	record->tgid = tgid;
	record->serial = process->serial;
	record->generation = process->generation;
	record->needs_no_probes = is_fork && has_no_probes(tgid);
	if (record->needs_no_probes)
		submit(&record->header, AT_ONCE);
	else
		submit_and_hold(&record->header);
	return 0;
}

static __always_inline void remove_process(__u32 tgid)
{
	if (may_trace_process(tgid) && !bpf_map_delete_elem(&processes, &tgid)) {
		ADD(AT(filters.processes, tgid), -1);
		ADD(counters.thread_changes, 1);
	}
}

static __always_inline void count_thread_change(struct process_entry *process)
{
	ADD(process->thread_changes, 1);
	ADD(counters.thread_changes, 1);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct process_entry *process = traced_process(parent->tgid), entry = { 0 };
	__u32 tid = child->pid, tgid = child->tgid;

	/* User space may have named an earlier owner of these ids just after it exited. */
	if (AT(filters.threads, tid) && !bpf_map_delete_elem(&choices, &tid))
		ADD(AT(filters.threads, tid), -1);
	if (tid != tgid) {
		if (process)
			count_thread_change(process);
		follow_if_named(child, child->comm);
		return 0;
	}
	remove_process(tgid);
	if (!process || !settings.follow_children)
		return 0;
	entry.pid = visible_pid(child);
	entry.serial = entry.generation = ADD(last_generation, 1) + 1;
	/* A child of vfork runs none of its own code before it execs. */
	entry.announce_on_return = child->mm != parent->mm;
	AT(holds.without_probes, tgid) = has_no_probes(parent->tgid) ? tgid : 0;
	if (bpf_map_update_elem(&processes, &tgid, &entry, BPF_NOEXIST))
		count_loss(LOST_PROCESSES);
	else
		ADD(AT(filters.processes, tgid), 1);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	struct process_entry *process = traced_process(task->tgid);

	if (settings.graphs)
		graph_exec();
	if (!process)
		return 0;
	/* The thread is forgotten before its execve returns. */
	if (settings.times_syscalls)
		count_syscall(traced_thread(old_tid));
	remove_thread(old_tid, false);
	remove_thread(task->pid, false);
	follow_if_named(task, task->comm);
	process->generation = ADD(last_generation, 1) + 1;
	count_thread_change(process);
	announce_code(process, false);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	bool all_threads_end = task->signal->flags & SIGNAL_GROUP_EXIT;
	struct main_exit_record *record;
	struct process_entry *process;

	activity_exit();
	if (settings.graphs)
		graph_exit();
	/* Before the process is looked for: a thread that was quicker may have removed it. */
	if (AT(filters.threads, task->pid))
		remove_thread(task->pid, all_threads_end);
	process = traced_process(task->tgid);
	if (!process)
		return 0;
	count_thread_change(process);
	if (all_threads_end)
		note_process_end();
	if (!task->signal->live.counter) {
		remove_process(task->tgid);
	} else if (task->pid == task->tgid && !all_threads_end && !(task->flags & PF_SIGNALED)) {
		record = RESERVE(main_exit);
		if (record)
			submit(&record->header, AT_ONCE);
	}
	return 0;
}
