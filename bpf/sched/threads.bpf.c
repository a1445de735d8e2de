/* The traced threads, as they come and go. */
#include "calls/calls.h"
#include "sched/incidents.h"
#include "sched/log.h"
#include "stacks/stacks.h"

static struct thread blank_thread;

/* After a pause nothing that was open can be trusted. */
static __always_inline void begin_session(struct thread *thread)
{
	for (int i = 0; i < MAX_FRAMES; i++)
		thread->frames[i].kind = FRAME_FREE;
	thread->depth = 0;
	thread->woke = thread->cycle_open = false;
	thread->off_since = 0;
	thread->syscall.active = false;
	thread->timed_syscall.callback = 0;
	thread->fault.start = 0;
	thread->irqs[0].start = thread->irqs[1].start = 0;
	thread->scopes_too_deep = thread->ends_to_ignore = 0;
	thread->last_root = NONE;
	thread->cpu = bpf_get_smp_processor_id();
	thread->session = control.session;
}

static __always_inline struct thread *find_or_make_thread(__u32 tid)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &tid);

	if (thread || bpf_map_update_elem(&threads, &tid, &blank_thread, BPF_NOEXIST))
		return thread;
	ADD(AT(filters.threads, tid), 1);
	thread = bpf_map_lookup_elem(&threads, &tid);
	if (thread)
		thread->serial = ADD(sched_log.last_thread_serial, 1) + 1;
	return thread;
}

static __always_inline void forget_thread(__u32 tid)
{
	if (!bpf_map_delete_elem(&threads, &tid))
		ADD(AT(filters.threads, tid), -1);
	if (!bpf_map_delete_elem(&choices, &tid))
		ADD(AT(filters.threads, tid), -1);
}

GLOBAL int add_current_thread(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process_entry *process = traced_process(task->tgid);
	struct thread *thread;

	if (!process)
		return -1;
	thread = find_or_make_thread(task->pid);
	if (!thread) {
		count_loss(LOST_THREADS);
		return -1;
	}
	thread->pid = process->pid;
	thread->tid = visible_tid(task);
	thread->tgid = task->tgid;
	thread->generation = process->generation;
	thread->first_stack_top = rough_stack_top(task, REGISTER_SP(user_registers()));
	begin_session(thread);
	return 0;
}

GLOBAL int remove_thread(__u32 tid, bool process_is_ending)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &tid);

	if (thread && end_session(thread)) {
		if (settings.has_cycles)
			cycle_exit(thread);
		/* Its memory may be gone, so only the stack pointer can show that a frame is dead.
		 */
		if (process_is_ending && current_frame(thread, REGISTER_SP(user_registers())) >= 0)
			send_open_calls(thread);
		else
			drop_all_frames(thread);
	}
	if (thread && thread->has_streams)
		end_streams(thread->serial);
	forget_thread(tid);
	return 0;
}

SEC("iter/task")
int list_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct listed_thread thread;

	if (!task)
		return 0;
	thread = (struct listed_thread){ visible_tid(task), task->pid, kind_of_stop(task) };
	bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
	return 0;
}
