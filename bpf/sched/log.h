/* Writing the scheduler's log. Only log_syscall_end may be called with interrupts on. */
#ifndef BPF_SCHED_LOG_H
#define BPF_SCHED_LOG_H

#include "graphs/graphs.h"
#include "sched/sched.h"
#include "streams/streams.h"

#include "abi/sched_log.h"

extern struct sched_log sched_log;

/* Nonzero if a waiter is overdue: OVERDUE_HERE if it last ran on this CPU. */
#define OVERDUE_ELSEWHERE 1
#define OVERDUE_HERE 2
int find_overdue(__u64 now);

/* Each is about the current thread. STACK is one that was taken already, or 0. */
int log_wake(struct cpu *cpu, __u32 woken, __u32 irq, __u32 stack, __u64 now);
int log_wakers_stack(struct cpu *cpu, bool ends_stall, __u64 now); /* into that entry */
int log_sampled(struct cpu *cpu, __u32 kernel_stack, bool in_kernel, bool wants_stack);
int log_resumed_stack(struct cpu *cpu);
/* Its process has kept a traced thread waiting, so its samples are worth their stacks. */
int suspect_current_process(void);

/* Threads that share a slot can only cost each other a stack. */
static __always_inline struct waiter *waiter_of(struct thread *thread)
{
	return &AT(sched_log.waiters, thread->serial);
}

static __always_inline struct log_entry *latest_entry(struct cpu *cpu)
{
	return &AT(sched_log.entries, cpu->next_entry - 1);
}

static __always_inline void note_syscall(struct log_entry *entry, struct task_struct *task)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	int number = SYSCALL_NUMBER(regs);

	entry->object = SYSCALL_ARG0(regs);
	if (number >= 0)
		entry->syscall = (number + 1) | (IN_COMPAT_SYSCALL(task) ? COMPAT_SYSCALL : 0);
	if (number == NR_FUTEX)
		entry->detail = DETAIL_FUTEX + (SYSCALL_ARG1(regs) & FUTEX_OPERATION_MASK);
}

static __always_inline struct log_entry *add_entry(struct cpu *cpu, enum log_kind kind,
						   struct task_struct *task, __u32 other, __u64 now)
{
	struct log_entry *entry;

	if (!(cpu->next_entry % LOG_BLOCK) || sched_log.taken - cpu->next_entry > LOG_BLOCK_LIFE)
		cpu->next_entry = ADD(sched_log.taken, LOG_BLOCK);
	entry = &AT(sched_log.entries, cpu->next_entry++);
	ONCE(entry->at) = now;
	entry->thread = task->pid;
	entry->other = other;
	identify(&entry->who, task);
	entry->kernel_stack = 0;
	entry->object = entry->syscall = entry->detail = 0;
	if (!(task->flags & PF_KTHREAD) && task->pid)
		note_syscall(entry, task);
	entry->cpu = bpf_get_smp_processor_id();
	entry->kind = kind;
	entry->effective_priority = task->prio < MAX_RT_PRIO ? MAX_RT_PRIO - 1 - task->prio : 0;
	return entry;
}

/* Returns its serial. */
static __always_inline __u32 take_kernel_stack(void *context)
{
	__u32 serial = ADD(sched_log.last_kernel_stack, 1) + 1;
	struct kernel_stack *stack = &AT(sched_log.kernel_stacks, serial);

	stack->serial = serial;
	return bpf_get_stack(context, stack->frames, sizeof(stack->frames), 0) > 0 ? serial : 0;
}

/* THREAD is PREVIOUS if that is traced, and has been told of the switch. */
static __always_inline void log_switch(void *context, struct cpu *cpu, struct thread *thread,
				       struct task_struct *previous, struct task_struct *next,
				       __u32 state, bool preempted_in_kernel, __u64 now)
{
	struct log_entry *entry =
		add_entry(cpu, state ? LOG_SLEPT : LOG_GAVE_WAY, previous, next->pid, now);

	if (thread && state) {
		entry->who.stack = thread->off.stack;
		entry->detail = thread->off.detail ?: entry->detail;
	}
	/* Only the kernel's stack tells what such a sleep is for, or what made NEXT wait. */
	if (state ? !(state & TASK_INTERRUPTIBLE) &&
			    (may_trace_process(previous->tgid) ||
			     (settings.graphs && may_be_of_graph(previous->pid)))
		  : preempted_in_kernel && next->prio < MAX_RT_PRIO && previous->pid &&
			    find_overdue(now) == OVERDUE_HERE)
		entry->kernel_stack = take_kernel_stack(context);
}

/* A sleeper's stack cannot be read from another thread, so that is left to its syscall's end. */
static __always_inline void log_resume(struct cpu *cpu, struct task_struct *next, bool ends_stall,
				       __u64 now)
{
	bool is_wanted = settings.sees_syscalls && may_trace_process(next->tgid) &&
			 (ends_stall || find_overdue(now));

	if (!is_wanted && find_feeder(next->tgid))
		is_wanted = wants_feeders_stack(
			next->tgid, SYSCALL_NUMBER((struct pt_regs *)bpf_task_pt_regs(next)), now);
	cpu->resumed_tid = 0;
	if (!is_wanted || !add_entry(cpu, LOG_RESUMED, next, 0, now)->syscall)
		return;
	cpu->resumed_tid = next->pid;
	cpu->resumed_entry = cpu->next_entry - 1;
}

static __always_inline void log_syscall_end(__u32 tid)
{
	struct cpu *cpu = this_cpu();

	if (cpu && cpu->resumed_tid == tid)
		log_resumed_stack(cpu);
}

/* For a thread in a traced call, the caller takes the stack and passes it to log_sample_stack. */
static __always_inline void log_sample(void *context, struct thread *thread)
{
	bool in_kernel = IN_KERNEL((struct pt_regs *)context);

	if (control.enabled)
		log_sampled(this_cpu(), in_kernel ? take_kernel_stack(context) : 0, in_kernel,
			    !(thread && thread->depth) && !in_probe_step() &&
				    !sampled_in_probe_trap(context, user_registers()));
}

static __always_inline void log_sample_stack(__u32 stack)
{
	struct cpu *cpu = this_cpu();

	if (cpu)
		latest_entry(cpu)->who.stack = stack;
}

/* Whether what is in the log now may be gone by user space's next tick. */
static __always_inline bool log_turns_fast(__u64 now)
{
	return now - AT(sched_log.entries, sched_log.taken - LOG_BLOCK_LIFE).at < 200000000;
}

#endif
