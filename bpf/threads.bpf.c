/* The traced threads and processes, as they come and go. */
#include "common.h"

#include <bpf/bpf_tracing.h>

#define NAMESPACE_LEVELS 8

GLOBAL __u32 visible_id(__u64 pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	__u32 deepest = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 1; level <= deepest && level < NAMESPACE_LEVELS; level++) {
		struct upid *id = (struct upid *)(numbers + (__u64)level * sizeof(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

/* After a pause nothing that was open can be trusted. */
static __always_inline void begin_session(struct thread *thread)
{
	for (int i = 0; i < MAX_FRAMES; i++)
		thread->frames[i].kind = FRAME_FREE;
	thread->depth = 0;
	thread->woke = thread->cycle_open = false;
	thread->off_since = thread->exited_at = 0;
	thread->syscall.active = false;
	thread->fault.start = 0;
	thread->irqs[0].start = thread->irqs[1].start = 0;
	thread->scopes_too_deep = thread->ends_to_ignore = 0;
	thread->last_root = NONE;
	thread->cpu = bpf_get_smp_processor_id();
	thread->session = state.session;
}

GLOBAL int add_current_thread(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process_entry *process = traced_process(task->tgid);
	__u32 tid = task->pid;
	struct thread *thread = bpf_map_lookup_elem(&threads, &tid);

	if (!process)
		return -1;
	if (!thread) {
		bpf_map_update_elem(&threads, &tid, &blank_thread, BPF_NOEXIST);
		thread = bpf_map_lookup_elem(&threads, &tid);
		if (!thread) {
			count_loss(LOST_THREADS);
			return -1;
		}
		ADD(AT(state.thread_filter, tid), 1);
	}
	thread->pid = process->pid;
	thread->tid = visible_tid(task);
	thread->tgid = task->tgid;
	thread->generation = process->generation;
	thread->serial = ADD(state.next_serial, 1);
	thread->first_stack_top = rough_stack_top(task, REGISTER_SP(user_registers()));
	begin_session(thread);
	return 0;
}

static __always_inline void forget_thread(__u32 tid)
{
	if (settings.audit_calls)
		bpf_map_delete_elem(&spared_threads, &tid);
	if (!AT(state.thread_filter, tid))
		return;
	if (!bpf_map_delete_elem(&threads, &tid))
		ADD(AT(state.thread_filter, tid), -1);
	if (!bpf_map_delete_elem(&choices, &tid))
		ADD(AT(state.thread_filter, tid), -1);
}

GLOBAL int announce_code(struct process_entry *process)
{
	__u32 tgid = current_tgid();
	struct note note = { .type = RECORD_CODE, .values = { tgid } };

	if (!process)
		return 0;
	note.values[1] = process->generation;
	ADD(AT(state.epochs, tgid), 1);
	return send_note_and_hold(&note);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct process_entry entry = { 0 };
	__u32 tgid = child->tgid;

	if (!traced_process(parent->tgid))
		return 0;
	if (tgid == parent->tgid) {
		__u32 parent_tid = parent->pid, tid = child->pid;

		if (settings.audit_calls && bpf_map_lookup_elem(&spared_threads, &parent_tid))
			bpf_map_update_elem(&spared_threads, &tid, &tid, BPF_ANY);
		ADD(state.thread_changes, 1);
		return 0;
	}
	if (!settings.follow_children)
		return 0;
	entry.pid = visible_pid(child);
	/* A child of vfork runs none of its own code before it execs. */
	entry.hold_on_return = child->mm != parent->mm;
	AT(state.process_filter, tgid) = true;
	if (bpf_map_update_elem(&processes, &tgid, &entry, BPF_ANY))
		count_loss(LOST_PROCESSES);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	struct process_entry *process = traced_process(task->tgid);
	struct thread *thread;

	if (!process)
		return 0;
	thread = traced_thread(old_tid);
	if (thread)
		drop_all_frames(thread);
	forget_thread(old_tid);
	forget_thread(task->pid);
	process->generation++;
	announce_code(process);
	return 0;
}

/* Calls that the end of the whole process cut short stay, for user space to show as in flight. */
static __always_inline bool keep_open_calls(struct thread *thread, struct task_struct *task)
{
	/* Its memory may be gone, so only the stack pointer can show that a frame is dead. */
	if (!(task->signal->flags & SIGNAL_GROUP_EXIT) ||
	    current_frame(thread, REGISTER_SP(user_registers())) < 0)
		return false;
	thread->exited_at = bpf_ktime_get_ns();
	thread->session = ~thread->session; /* no longer traced, but still of this session */
	return true;
}

/* At the start of a pause, until user space has read the open calls and ended the session. */
static __always_inline bool is_being_collected(__u32 tid)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &tid);

	return thread && thread->session == state.session;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	__u32 tgid = task->tgid;
	struct note note = { .type = RECORD_PROCESS_EXIT, .values = { tgid } };
	struct thread *thread;

	if (!traced_process(tgid))
		return 0;
	ADD(state.thread_changes, 1);
	thread = traced_thread(task->pid);
	if (thread ? !keep_open_calls(thread, task) : !is_being_collected(task->pid)) {
		if (thread)
			drop_all_frames(thread);
		forget_thread(task->pid);
	}
	/* User space removes the process: other threads may still be on their way here. */
	if (!task->signal->live.counter) {
		send_note(&note, AT_ONCE);
		return 0;
	}
	note.type = RECORD_MAIN_EXIT;
	if ((__u32)task->pid == tgid && !(task->flags & PF_SIGNALED) &&
	    !(task->signal->flags & SIGNAL_GROUP_EXIT))
		send_note(&note, AT_ONCE);
	return 0;
}

SEC("iter/task")
int list_ids(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct id_pair pair;

	if (!task)
		return 0;
	pair.visible = visible_tid(task);
	pair.global = task->pid;
	bpf_seq_write(context->meta->seq, &pair, sizeof(pair));
	return 0;
}
