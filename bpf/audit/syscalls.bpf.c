/* Every syscall of the machine passes here, so strangers must leave at once. */
#include "audit/audit.h"
#include "pipelines/pipelines.h"
#include "sched/incidents.h"
#include "sched/log.h"
#include "self/cost.h"
#include "stacks/stacks.h"

#include <bpf/bpf_tracing.h>

/* How far below a lock function's entry its futex call can be. */
#define LOCK_FRAME_BYTES 1024
#define LONG_WAIT_NS 1000000 /* beside it, a stack costs nothing */

static __always_inline __u32 number_of(int number)
{
	return IN_COMPAT_SYSCALL(bpf_get_current_task_btf()) ? number | COMPAT_SYSCALL : number;
}

/* The index + 1 of the callback that times this syscall, or 0. */
static __always_inline __u32 callback_of(__u32 number)
{
	__u32 bare = number & ~COMPAT_SYSCALL;

	if (bare >= SYSCALL_NUMBERS)
		return 0;
	return AT(control.syscall_callbacks, number == bare ? bare : SYSCALL_NUMBERS + bare);
}

static __always_inline void begin_timing(struct thread *thread, __u32 number)
{
	struct timed_syscall *timed = &thread->timed_syscall;

	/* Until a launched process execs, its syscalls are the launcher's. */
	timed->callback = settings.follow_children && !thread->generation ? 0 : callback_of(number);
	if (timed->callback)
		timed->start = read_usage(thread, &timed->usage);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_syscall_enter, struct pt_regs *regs, long raw_number)
{
	struct thread *thread = traced_thread(current_tid());
	struct open_syscall *syscall;
	__u32 number;

	if (raw_number == NR_SCHED_SETSCHEDULER || raw_number == NR_SCHED_SETATTR)
		note_policy_call(SYSCALL_ARG0(regs));
	if (settings.times_syscalls && !thread && may_trace_process(current_tgid()) &&
	    callback_of(number_of((int)raw_number)))
		thread = adopt_thread();
	if (!thread || IS_PROBE_SYSCALL(raw_number))
		return 0;
	begin_run(thread, TRAP_NONE);
	number = number_of((int)raw_number);
	syscall = &thread->syscall;
	if (syscall->active)
		ADD(counters.unpaired_syscalls, 1);
	else if (thread->depth)
		count_unseen_faults(thread);
	*syscall = (struct open_syscall){ .key = { .type = TALLY_SYSCALL, .what = number } };
	thread->fault.start = 0;
	if (!(settings.has_cycles && cycle_enter_syscall(thread, number))) {
		if (settings.audit_syscalls)
			syscall->audited = place_finding(thread, &syscall->key, REGISTER_SP(regs));
		else if (thread->depth)
			current_frame(thread, REGISTER_SP(regs));
		if (is_in_counted_call(thread) || syscall->audited) {
			syscall->key.detail = syscall_detail(thread, number);
			syscall->start = bpf_ktime_get_ns();
		}
	}
	syscall->blocked_before = thread->usage.blocked;
	syscall->sleeps_before = thread->usage.sleeps;
	syscall->active = true;
	if (settings.times_syscalls)
		begin_timing(thread, number);
	end_run(thread);
	return 0;
}

/* A futex that slept inside the latest lock call makes that call a contended one. */
GLOBAL int charge_lock(struct thread *thread, struct measure *measure)
{
	struct pt_regs *regs = user_registers();
	struct audited_call *lock;

	if (!thread || !measure)
		return 0;
	lock = &thread->lock;
	if (lock->key.type != TALLY_LOCK || lock->sp - REGISTER_SP(regs) > LOCK_FRAME_BYTES ||
	    (HAS_RETURN_SLOT && return_address(regs, lock->sp) != lock->return_address))
		return 0;
	measure->counted = measure->failed = false;
	measure->blocked = !lock->contended;
	lock->contended = true;
	return count_finding(&lock->key, measure);
}

GLOBAL int finish_syscall(struct thread *thread, __s64 result)
{
	struct measure measure = { .counted = true, .timed = true };
	struct open_syscall *syscall;

	if (!thread)
		return 0;
	syscall = &thread->syscall;
	measure.ns = bpf_ktime_get_ns() - syscall->start;
	measure.blocked = thread->usage.sleeps != syscall->sleeps_before;
	measure.blocked_ns = thread->usage.blocked - syscall->blocked_before;
	measure.failed = result < 0 && result >= -MAX_ERRNO && !was_interrupted(result);
	if (!syscall->ended_call)
		log_event(thread, EVENT_SYSCALL, syscall->start, measure.ns, syscall->key.what,
			  syscall->key.detail);
	if (settings.has_stages && syscall->key.stack == STACK_SPARED &&
	    measure.blocked_ns > LONG_WAIT_NS)
		syscall->key.stack = take_stack(thread, STACK_OF_EVENT);
	if (settings.has_stages && measure.failed)
		note_stage_error(thread, (int)-result);
	if (syscall->audited)
		count_finding(&syscall->key, &measure);
	if (USES(ROLE_LOCK) && measure.blocked && syscall->key.what == NR_FUTEX)
		charge_lock(thread, &measure);
	return 0;
}

static __always_inline void leave_syscall(struct thread *thread, __u32 number, __s64 result)
{
	begin_run(thread, TRAP_NONE);
	forget_unseen_faults(thread);
	if (settings.times_syscalls && thread->timed_syscall.callback)
		count_syscall(thread);
	if (thread->syscall.active && thread->syscall.start &&
	    (!thread->syscall.ended_call || thread->syscall.audited))
		finish_syscall(thread, result);
	/* Only now is it known that this wait was long, and can its stack be read. */
	if (thread->stall_wants_stack) {
		thread->stall_wants_stack = false;
		thread->stall.stack = take_stack(thread, STACK_OF_EVENT);
		thread->stall.detail = syscall_detail(thread, number);
	}
	if (thread->has_streams && may_be_a_tick(number, result))
		follow_timer(thread, number, result);
	if (settings.has_cycles)
		cycle_leave_syscall(thread, number, result);
	thread->syscall.active = false;
	/* A write that a fatal signal cuts short returns what it had written. */
	thread->syscall.was_interrupted =
		was_interrupted(result) ||
		(thread->syscall.audited &&
		 bpf_get_current_task_btf()->signal->flags & SIGNAL_GROUP_EXIT);
	end_run(thread);
}

static __always_inline bool mapped_code(struct pt_regs *regs, __u32 number, long result)
{
	return number == NR_MMAP && SYSCALL_ARG2(regs) & PROT_EXEC &&
	       !(SYSCALL_ARG3(regs) & MAP_ANONYMOUS) && result > 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_syscall_exit, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 tid = task->pid, tgid = task->tgid, number;
	struct process_entry *process;
	struct thread *thread;

	if (!may_trace_process(tgid) || IS_PROBE_SYSCALL(SYSCALL_NUMBER(regs)))
		return 0;
	number = number_of(SYSCALL_NUMBER(regs));
	log_syscall_end(tid);
	if (settings.has_watch && control.watches)
		watch_wait(number, result);
	thread = traced_thread(tid);
	if (thread && !thread->syscall.active && (int)number >= 0)
		ADD(counters.unpaired_syscalls, 1);
	if (settings.has_cycles && !thread && AT(filters.threads, tid) &&
	    bpf_map_lookup_elem(&choices, &tid))
		thread = adopt_thread();
	if (thread)
		leave_syscall(thread, number, result);
	if (!mapped_code(regs, number, result) && !(settings.follow_children && !result))
		return 0;
	process = traced_process(tgid);
	if (process && (result || process->announce_on_return)) {
		process->announce_on_return = false;
		announce_code(process, !result);
	}
	return 0;
}
