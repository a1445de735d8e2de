/* Frames that a thread's waits open and close, and the watch that finds such waits. */
#include "calls/calls.h"
#include "sched/activity.h"
#include "stacks/stacks.h"

/* By tgid: a number that is new for each watch. */
MAP(watches, HASH, __u32, __u32, MAX_PROCESSES, 0);

static struct waits_sent {
	__u16 watch, count;
} waits_sent[THREAD_FILTER_SIZE]; /* by tid */

/* False if the current syscall is not one that a thread would wait in. */
static __always_inline bool identify_wait(__u32 number, struct wait_key *wait)
{
	__u32 classes = number < SYSCALL_NUMBERS ? AT(control.syscall_classes, number) : 0;
	struct pt_regs *regs = user_registers();

	if (!(classes & SYSCALL_WAITS))
		return false;
	*wait = (struct wait_key){ .syscall = number, .sp = REGISTER_SP(regs) };
	if (classes & SYSCALL_HAS_DESCRIPTOR)
		wait->object = (__u32)SYSCALL_ARG0(regs);
	if (number == NR_IOCTL || number == NR_CLOCK_NANOSLEEP)
		wait->operation = SYSCALL_ARG1(regs);
	if (number != NR_FUTEX)
		return true;
	/* A condition variable alternates between two neighbouring words. */
	wait->object = SYSCALL_ARG0(regs) / 8;
	wait->operation = SYSCALL_ARG1(regs) & FUTEX_OPERATION_MASK;
	return wait->operation == FUTEX_WAIT || wait->operation == FUTEX_WAIT_BITSET ||
	       wait->operation == FUTEX_WAIT_REQUEUE_PI;
}

GLOBAL int watch_wait(__u32 number, __s64 result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct waits_sent *sent = &AT(waits_sent, task->pid);
	__u32 tgid = task->tgid, *watch = bpf_map_lookup_elem(&watches, &tgid), stack;
	struct wait_key wait = { 0 };
	struct wait_record *record;

	if (!watch || was_interrupted(result))
		return 0;
	if (sent->watch != (__u16)*watch) {
		sent->watch = *watch;
		sent->count = 0;
	}
	if (sent->count >= WAITS_PER_WATCH || !identify_wait(number, &wait) ||
	    !traced_process(tgid))
		return 0;
	sent->count++;
	stack = take_stack_aside();
	record = RESERVE(wait);
	if (!record)
		return 0;
	record->wait = wait;
	record->sleeps = task->nvcsw;
	record->cpu_ns = task->se.sum_exec_runtime;
	record->stack = stack;
	record->waker = activity_last_waker();
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

static __always_inline bool is_own_wait(struct thread *thread, __u32 number)
{
	struct wait_key wait = { 0 };

	if (number == NR_RESTART_SYSCALL)
		return thread->wait_interrupted;
	return number == thread->choice.wait.syscall && identify_wait(number, &wait) &&
	       wait.sp == thread->choice.wait.sp &&
	       (wait.object == thread->choice.wait.object ||
		(number == NR_FUTEX && !thread->choice.wait.object)) &&
	       wait.operation == thread->choice.wait.operation;
}

/* A worker is idle only in its pool's kind of futex; any other sleep is part of its work. */
static __always_inline bool ends_burst(struct thread *thread, __u32 number)
{
	return thread->choice.wait.syscall != NR_FUTEX || number == NR_RESTART_SYSCALL ||
	       (number == NR_FUTEX && (SYSCALL_ARG1(user_registers()) & FUTEX_OPERATION_MASK) ==
					      thread->choice.wait.operation);
}

static __always_inline int end_cycle(struct thread *thread)
{
	if (!thread->cycle_open)
		return 0;
	if (thread->depth != thread->cycle_frame + 1)
		current_frame(thread, REGISTER_SP(user_registers()));
	thread->cycle_open = false;
	return close_frame(thread, (int)thread->cycle_frame);
}

/* Its findings have been counted already. User space sets aside those that began with it. */
static __always_inline void note_last_cycle(const struct frame *frame)
{
	struct tally_key key = { .type = TALLY_LAST_CYCLE,
				 .node = frame->node,
				 .value = frame->start };
	struct measure measure = { .counted = true };

	add_to_tally(&key, &measure, begin_writing());
	end_writing();
}

/* A thread that leaves its loop for good was in no cycle. A plain burst still counts, untimed. */
GLOBAL int cycle_exit(struct thread *thread)
{
	if (!thread || !thread->cycle_open || bpf_get_current_task_btf()->flags & PF_SIGNALED ||
	    (thread->choice.calling == CALLING_BURSTS && !thread->pace.deadline))
		return 0;
	thread->cycle_open = false;
	note_last_cycle(&AT(thread->frames, thread->cycle_frame));
	release_frame(thread, &AT(thread->frames, thread->cycle_frame), (int)thread->cycle_frame);
	return 0;
}

GLOBAL int follow_choice(struct thread *thread)
{
	__u32 tid = current_tid();
	struct choice *choice;

	if (!thread)
		return 0;
	thread->choice_serial = control.choice_serial;
	choice = bpf_map_lookup_elem(&choices, &tid);
	if (!choice)
		return 0;
	if (thread->cycle_open && (choice->callback != thread->choice.callback ||
				   choice->wait.sp != thread->choice.wait.sp ||
				   choice->wait.object != thread->choice.wait.object)) {
		drop_frame(thread, (int)thread->cycle_frame, UNTIMED);
		thread->cycle_open = false;
	}
	thread->choice = *choice;
	return 0;
}

GLOBAL int cycle_enter_syscall(struct thread *thread, __u32 number)
{
	if (!thread)
		return false;
	if (thread->choice.calling == CALLING_BURSTS) {
		thread->syscall.ends_call_if_it_sleeps = ends_burst(thread, number);
		return false;
	}
	if (thread->choice.calling == CALLING_NONE || !is_own_wait(thread, number))
		return false;
	if (thread->choice.calling == CALLING_BLOCKING_CYCLES) {
		thread->syscall.ends_call_if_it_sleeps = true;
		return false;
	}
	end_cycle(thread);
	return true;
}

GLOBAL int cycle_sleep(struct thread *thread)
{
	if (!thread || !thread->syscall.active || !thread->syscall.ends_call_if_it_sleeps)
		return 0;
	/* A sleep inside a probed function is that function's, not the end of the burst. */
	if (thread->choice.calling == CALLING_BURSTS && thread->cycle_open &&
	    current_frame(thread, REGISTER_SP(user_registers())) != (int)thread->cycle_frame)
		return 0;
	if (settings.whole_thread && thread->choice.calling == CALLING_BURSTS)
		thread->syscall.key.between = true;
	else
		thread->syscall.audited = false;
	thread->syscall.ended_call = true;
	return end_cycle(thread);
}

/* A loop that has turned its timer off is paused, wherever it then waits. */
GLOBAL int cycle_pause(struct thread *thread)
{
	if (!thread || !thread->cycle_open || thread->depth != thread->cycle_frame + 1 ||
	    !timer_is_off(&thread->timer))
		return 0;
	thread->syscall.audited = false;
	thread->syscall.ended_call = true;
	return end_cycle(thread);
}

GLOBAL int cycle_leave_syscall(struct thread *thread, __u32 number, __s64 result)
{
	int index;

	if (!thread)
		return 0;
	if (thread->choice_serial != control.choice_serial)
		follow_choice(thread);
	if (thread->cycle_open || thread->choice.calling == CALLING_NONE)
		return 0;
	if (thread->choice.calling != CALLING_BURSTS && !is_own_wait(thread, number))
		return 0;
	/* If we saw no entry, the thread was waiting when we came. */
	if (thread->choice.calling != CALLING_CYCLES && thread->syscall.active &&
	    !thread->syscall.ended_call)
		return 0;
	thread->wait_interrupted = was_interrupted(result) || result == -EINTR;
	if (thread->wait_interrupted && thread->choice.calling != CALLING_BURSTS)
		return 0;
	index = open_frame(thread, -1, thread->choice.callback, 0, FRAME_CYCLE);
	thread->cycle_open = index >= 0;
	thread->cycle_frame = index;
	return 0;
}
