/* Time off the CPU, and whose doing it was. */
#include "audit/audit.h"
#include "graphs/graphs.h"
#include "graphs/quotas.h"
#include "ring.h"
#include "sched/activity.h"
#include "sched/incidents.h"
#include "sched/log.h"
#include "self/cost.h"
#include "self/delays.h"
#include "stacks/stacks.h"

#include <bpf/bpf_tracing.h>

#define STOPPED_STATES 0xc /* by a signal, or for a tracer */
#define LONG_RUN_NS 100000
#define LONG_BLOCK_NS 200000
/* A wake-up can be traced just before the switch that it undoes. */
#define WAKE_RACE_NS 50000
#define FOREIGN_STACKS_PER_SECOND 20

static struct quota foreign_stacks;

/* Where the kernel's layout lets us reach the run queue. */
static __always_inline bool queue_is_throttled(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->se.cfs_rq) ||
	    !bpf_core_field_exists(task->se.cfs_rq->rq->rt.rt_throttled))
		return false;
	return task->se.cfs_rq->rq->rt.rt_throttled;
}

/* The waker's stack costs the waker: take it only after a wait that could explain a miss. */
static __always_inline bool waited_long(struct thread *thread, __u64 now)
{
	__u64 since = thread->off_since;

	if (!since)
		return false;
	if (thread->depth)
		return now - since > LONG_BLOCK_NS + thread->pace.deadline / 8;
	return thread->pace.period && now - since > thread->pace.period * 5 / 4;
}

/* When the wait that begins now has lasted long enough to be followed; 0 for never. */
static __always_inline __u64 due_time(struct thread *thread, bool asleep, __u64 now)
{
	__u64 due;

	if (!thread->pace.deadline)
		return 0;
	if (thread->depth)
		due = thread->call_start + thread->pace.deadline / 2;
	else if (!asleep)
		due = now + thread->pace.deadline / 4;
	else if (thread->pace.period)
		due = thread->call_start + thread->pace.period * 5 / 4;
	else
		return 0;
	return due > now + LONG_BLOCK_NS ? due : now + LONG_BLOCK_NS;
}

/* Returns the waker's stack, if it was taken. */
static __always_inline __u32 wake_traced(struct thread *thread, struct task_struct *task, __u32 irq,
					 __u64 now)
{
	struct task_struct *waker = bpf_get_current_task_btf();
	struct waiter *waiter = waiter_of(thread);
	__u64 due = due_time(thread, false, now);

	if (thread->off_since && (!waiter->due || due < waiter->due))
		waiter->due = due;
	thread->woken_at = now;
	thread->woken_throttled = task->prio < MAX_RT_PRIO && queue_is_throttled(task);
	if (irq) {
		thread->waker.known = false;
		thread->waker.irq = irq;
		return 0;
	}
	identify(&thread->waker, waker);
	if (thread->waker.in_kernel || !waited_long(thread, now))
		return 0;
	if (waker->tgid != thread->tgid)
		suspect_current_process();
	if (waker->tgid == thread->tgid || take_quota(&foreign_stacks, FOREIGN_STACKS_PER_SECOND))
		thread->waker.stack =
			take_stack(traced_thread(waker->pid) ?: thread, STACK_OF_WAKER);
	return thread->waker.stack;
}

static __always_inline void untraced_waking(struct task_struct *task, __u64 now)
{
	enum incident_type stop = kind_of_stop(task);

	if (stop == INCIDENT_TYPES ||
	    (settings.graphs &&
	     graph_stop_ends(visible_ids(task), task->tgid, task->pid, stop, now)))
		return;
	if (TRACES_PROCESSES(settings) && stop == SAW_STOP)
		send_bystanders_stop(visible_ids(task), task->tgid, now);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread *thread = traced_thread(task->pid);
	struct cpu *cpu = this_cpu();
	bool ends_stall;
	__u32 irq;
	__u64 now;

	if (!cpu)
		return 0;
	now = bpf_ktime_get_ns();
	irq = cpu->hard_irq ?: cpu->soft_irq_tid == current_tid() ? cpu->soft_irq : 0;
	/* Workers are told by their wakers, in a watch that comes before measuring begins. */
	ends_stall = note_waking(task, irq, now);
	if (!control.enabled)
		return 0;
	if (thread)
		incidents_waking(thread, task, cpu->hard_irq, now);
	else if (find_feeder(task->tgid))
		feeder_waking(task, now);
	else
		untraced_waking(task, now);
	log_wake(cpu, task->pid, irq, thread ? wake_traced(thread, task, irq, now) : 0, now);
	if (!irq && may_be_traced(bpf_get_current_task_btf()))
		log_wakers_stack(cpu, ends_stall, now);
	note_graph_waking(cpu, task, now);
	if (!thread)
		quotas_ready(task, now);
	return 0;
}

static __always_inline void fall_asleep(struct thread *thread, bool willingly)
{
	struct pt_regs *regs = user_registers();
	int number = SYSCALL_NUMBER(regs);

	if (settings.has_cycles && willingly && thread->syscall.ends_call_if_it_sleeps)
		cycle_sleep(thread);
	else if (settings.has_cycles && willingly && thread->timer.repeats && thread->cycle_open)
		cycle_pause(thread);
	if (!settings.sees_syscalls && thread->depth && !thread->fault.start)
		current_frame(thread, REGISTER_SP(regs));
	thread->off.what = number < 0 ? 0 : number + 1;
	if (thread->syscall.active && thread->syscall.key.stack) {
		thread->off.detail = thread->syscall.key.detail;
		if (thread->syscall.key.stack != STACK_SPARED)
			thread->off.stack = thread->syscall.key.stack;
	} else if (is_in_counted_call(thread) && !thread->fault.start) {
		thread->off.detail = number < 0 ? 0 : syscall_detail(thread, number);
		thread->off.stack = take_stack(thread, STACK_OF_SLEEPER);
	}
	thread->usage.sleeps++;
}

static __always_inline void switch_out(struct thread *thread, struct task_struct *task,
				       struct task_struct *next, __u32 task_state, __u64 now)
{
	thread->off.what = thread->off.stack = thread->off.detail = 0;
	thread->off.throttled = false;
	thread->off.culprit.known = false;
	thread->off.culprit.irq = 0;
	thread->asleep = task_state != 0;
	if (settings.holds)
		thread->was_stopped = (task_state & STOPPED_STATES) != 0;
	thread->slept_willingly = task_state & TASK_INTERRUPTIBLE;
	if (settings.holds) {
		thread->slept_in_hold =
			thread->awaits_hold && task_state & (TASK_STOPPED_BIT | TASK_TRACED_BIT);
		thread->awaits_hold &= !thread->slept_in_hold;
	}
	thread->slept_in_trap =
		settings.roles && task_state & TASK_UNINTERRUPTIBLE && is_in_probe_trap(thread);
	if (task_state) {
		fall_asleep(thread, task_state & TASK_INTERRUPTIBLE);
	} else {
		identify(&thread->off.culprit, next);
		/* Only throttling makes a real-time thread give way to an ordinary one. */
		thread->off.throttled = task->prio < MAX_RT_PRIO && next->prio >= MAX_RT_PRIO;
	}
	incidents_switch_out(thread, task, next, task_state, now);
	thread->usage.switches++;
	thread->off_since = now;
	*waiter_of(thread) = (struct waiter){ due_time(thread, task_state, now), thread->cpu };
}

/* Keeps the present wait if it is the longest of its kind, in the call or between calls. */
GLOBAL int keep_if_worst(struct thread *thread, __u64 part)
{
	struct episode *worst;

	if (!thread || part >= PARTS)
		return 0;
	thread->off.part = part;
	worst = &thread->worst[part];
	if (thread->off.ns > worst->ns && (thread->depth || thread->woke))
		*worst = thread->off;
	if (thread->depth || thread->off.ns <= thread->stall.ns)
		return 0;
	thread->stall = thread->off;
	thread->stall_wants_stack = part == PART_BLOCKED && settings.sees_syscalls &&
				    thread->pace.period &&
				    thread->off.ns > thread->pace.period * 5 / 4;
	return 0;
}

/* Whoever ran longest on this CPU while the thread waited for it. */
GLOBAL int find_holder(struct thread *thread, struct cpu *cpu)
{
	__u64 longest = 0;

	for (int i = 0; thread && cpu && i < HOLDERS; i++) {
		struct holder *holder = &cpu->holders[i];
		__u64 from = holder->start > thread->off.start ? holder->start : thread->off.start;

		/* If another core was free all along, the one that took ours is still to blame. */
		if (holder->end <= from + longest ||
		    (!holder->who.tid && thread->off.culprit.known))
			continue;
		longest = holder->end - from;
		thread->off.culprit = holder->who;
	}
	return 0;
}

static __always_inline __u64 end_sleep(struct thread *thread, __u64 now)
{
	__u64 since = thread->off_since, woken = thread->woken_at;

	thread->off.culprit = thread->waker;
	if (woken + WAKE_RACE_NS < since || woken > now) {
		woken = now;
		thread->off.culprit.known = false;
		thread->off.culprit.irq = 0;
	} else if (woken < since) {
		woken = since;
	}
	thread->off.start = since;
	thread->off.ns = woken - since;
	/* Waiting for the disk is part of the fault. */
	if (!thread->fault.start) {
		thread->usage.blocked += woken - since;
		keep_if_worst(thread, PART_BLOCKED);
	}
	if (thread->depth)
		log_event(thread, EVENT_BLOCKED, since, woken - since, thread->off.what,
			  thread->off.detail);
	thread->off.what = thread->off.detail = 0;
	thread->off.culprit.known = false;
	thread->off.culprit.irq = 0;
	thread->off.throttled = thread->woken_throttled;
	return woken;
}

/* The hold came before the call's first instruction, so the call begins only now. */
static __always_inline void begin_held_call(struct thread *thread, __u64 now)
{
	struct frame *root = &thread->frames[0];

	if (!settings.holds || !thread->was_stopped || !(root->flags & FRAME_HELD))
		return;
	root->flags &= ~(FRAME_HELD | FRAME_AFTER_WAKE);
	root->usage = thread->usage;
	root->start = thread->call_start = now;
	forget_episodes(thread);
}

GLOBAL int switch_in(struct thread *thread, struct cpu *cpu, __u64 now)
{
	__u32 here = bpf_get_smp_processor_id();
	bool woke;
	__u64 ready, ours = 0;

	if (!thread || !thread->off_since)
		return 0;
	ready = thread->asleep ? end_sleep(thread, now) : thread->off_since;
	woke = thread->asleep && thread->slept_willingly;
	if (now - ready > LONG_RUN_NS || !woke)
		ours = charge_wait(thread, cpu, ready, now);
	thread->usage.offcpu += now - thread->off_since;
	thread->usage.preempted += now - ready;
	thread->usage.moves += here != thread->cpu;
	thread->cpu = here;
	thread->off_since = 0;
	waiter_of(thread)->due = 0;
	thread->off.start = ready;
	thread->off.ns = now - ready;
	if (now - ready > LONG_RUN_NS)
		find_holder(thread, cpu);
	keep_if_worst(thread, PART_PREEMPTED);
	log_event(thread, woke && !thread->depth ? EVENT_WAKEUP : EVENT_PREEMPTED, ready,
		  now - ready, 0, 0);
	if (woke) {
		thread->wake.usage = thread->usage;
		thread->wake.usage.tracer -= ours;
		thread->wake.tracer = ours;
		thread->wake.delay = thread->off;
		if (!thread->depth)
			forget_episodes(thread);
		thread->woke = true;
	}
	begin_held_call(thread, now);
	return 0;
}

static __always_inline bool is_in_a_call(struct task_struct *task)
{
	struct thread *thread = traced_thread(task->pid);

	return thread && thread->depth;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *previous, struct task_struct *next,
	     unsigned int previous_state)
{
	struct cpu *cpu = this_cpu();
	struct thread *thread;
	bool ends_stall;
	__u64 now;

	if (!cpu || !control.enabled)
		return 0;
	now = bpf_ktime_get_ns();
	if (TRACES_PROCESSES(settings) && now - cpu->running_since > LONG_RUN_NS) {
		struct holder *holder = &AT(cpu->holders, cpu->next_holder++);

		holder->start = cpu->running_since;
		holder->end = now;
		identify(&holder->who, previous);
	}
	thread = traced_thread(previous->pid);
	if (thread)
		begin_run(thread, TRAP_NONE);
	if (may_be_traced(previous))
		activity_switch_out(preempt ? 0 : previous_state, now);
	if (thread)
		switch_out(thread, previous, next, preempt ? 0 : previous_state, now);
	log_switch(ctx, cpu, thread, previous, next, preempt ? 0 : previous_state, preempt, now);
	if (settings.graphs) {
		if (previous->pid)
			graph_switch_out(cpu, preempt ? 0 : previous_state, now);
		if (may_be_of_graph(next->pid))
			graph_switch_in(next->pid, now);
		streams_switch_out(previous, preempt ? 0 : previous_state, now);
		if (!thread && (preempt || !previous_state))
			quotas_ready(previous, now);
		quotas_switch_in(next, now);
	}
	if (thread)
		end_run(thread);
	thread = traced_thread(next->pid);
	if (thread)
		begin_run(thread, TRAP_NONE);
	ends_stall = may_be_traced(next) && activity_switch_in(next->pid, now);
	if (thread) {
		incidents_switch_in(thread, next, cpu->running_since, now);
		switch_in(thread, cpu, now);
	} else if (reader_is_wanted && next->prio >= MAX_RT_PRIO && !is_in_a_call(previous)) {
		wake_reader();
	}
	cpu->running_since = now;
	log_resume(cpu, next, ends_stall, now);
	if (thread)
		end_run(thread);
	return 0;
}
