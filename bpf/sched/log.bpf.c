/* Every thread of the machine passes here, so stacks are taken only around a long wait. */
#include "sched/log.h"

#include "audit/audit.h"
#include "sched/activity.h"
#include "stacks/stacks.h"

#include <bpf/bpf_tracing.h>

#define STOPPED_STREAM_NS 2000000000 /* a thread that waits longer has probably been stopped */
#define OWN_STACKS_PER_SECOND 2000
#define FOREIGN_SAMPLES_PER_SECOND 40
#define SUSPECTS 16

struct sched_log sched_log = { 0 };

static struct quota own_stacks, foreign_samples;
static __u32 suspects[SUSPECTS];

GLOBAL int find_overdue(__u64 now)
{
	__u32 here = bpf_get_smp_processor_id();
	int found = 0;

	/* Read afresh, or clang counts down from the lesser bound, which Linux 6.1 cannot follow.
	 */
	for (__u32 i = 0; i < WAITERS && i <= ONCE(sched_log.last_thread_serial); i++) {
		const struct waiter *waiter = &sched_log.waiters[i];

		if (!waiter->due || now - waiter->due > STOPPED_STREAM_NS)
			continue;
		if (waiter->cpu == here)
			return OVERDUE_HERE;
		found = OVERDUE_ELSEWHERE;
	}
	return found;
}

GLOBAL int suspect_current_process(void)
{
	__u32 tgid = current_tgid();

	AT(suspects, tgid) = tgid;
	return 0;
}

static __always_inline __u32 take_any_stack(enum stack_use use)
{
	struct thread *thread = traced_thread(current_tid());

	return thread ? take_stack(thread, use) : take_stack_aside();
}

static __always_inline bool is_in_traced_process(struct task_struct *task)
{
	return traced_process(task->tgid);
}

GLOBAL int log_wake(struct cpu *cpu, __u32 woken, __u32 irq, __u32 stack, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct log_entry *entry;

	if (!cpu)
		return 0;
	entry = add_entry(cpu, LOG_WOKE, task, woken, now);
	entry->who.irq = irq;
	entry->who.stack = stack;
	return 0;
}

GLOBAL int log_wakers_stack(struct cpu *cpu, bool ends_stall, __u64 now)
{
	if (cpu && !latest_entry(cpu)->who.stack && (ends_stall || find_overdue(now)) &&
	    is_in_traced_process(bpf_get_current_task_btf()) &&
	    take_quota(&own_stacks, OWN_STACKS_PER_SECOND))
		latest_entry(cpu)->who.stack = take_any_stack(STACK_OF_WAKER);
	return 0;
}

/* A stranger's stack is dear, since user space has to open its files. */
static __always_inline bool may_explain_wait(struct task_struct *task, __u64 now)
{
	int overdue = task->flags & (PF_KTHREAD | PF_EXITING) ? 0 : find_overdue(now);

	if (!overdue || is_in_traced_process(task))
		return overdue;
	return (overdue == OVERDUE_HERE || task->prio < MAX_RT_PRIO ||
		AT(suspects, task->tgid) == task->tgid) &&
	       take_quota(&foreign_samples, FOREIGN_SAMPLES_PER_SECOND);
}

GLOBAL int log_sampled(struct cpu *cpu, __u32 kernel_stack, bool in_kernel, bool wants_stack)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 now = bpf_ktime_get_ns();
	struct log_entry *entry;

	if (!cpu)
		return 0;
	entry = add_entry(cpu, in_kernel ? LOG_SAMPLED_IN_KERNEL : LOG_SAMPLED, task, 0, now);
	entry->kernel_stack = kernel_stack;
	if (wants_stack && may_explain_wait(task, now))
		entry->who.stack = take_any_stack(STACK_OF_SAMPLE);
	return 0;
}

GLOBAL int log_resumed_stack(struct cpu *cpu)
{
	struct log_entry *entry;
	__u32 stack;

	if (!cpu)
		return 0;
	entry = &AT(sched_log.entries, cpu->resumed_entry);
	cpu->resumed_tid = 0;
	activity_count_requests();
	if ((!is_in_traced_process(bpf_get_current_task_btf()) && !find_feeder(current_tgid())) ||
	    !take_quota(&own_stacks, OWN_STACKS_PER_SECOND))
		return 0;
	stack = take_any_stack(STACK_OF_SLEEPER);
	if (entry->thread != current_tid() || entry->kind != LOG_RESUMED)
		return 0;
	entry->who.stack = stack;
	entry->detail = untraced_syscall_detail(entry->syscall - 1);
	return 0;
}

/* A new thread has waited for the one that made it. */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_first_wakeup, struct task_struct *task)
{
	struct cpu *cpu = this_cpu();

	forget_ids(task);
	if (settings.graphs && task->pid == task->tgid)
		ADD(counters.new_processes, 1);
	if (cpu && control.enabled)
		add_entry(cpu, LOG_WOKE, bpf_get_current_task_btf(), task->pid, bpf_ktime_get_ns());
	return 0;
}

/* Run by user space. The kernel knows its own symbols, and shows no address this way. */
SEC("syscall")
int name_kernel_code(struct kernel_name_request *request)
{
	static const char format[] = "%ps";
	char name[sizeof(request->name)] = "";
	__u64 address = request->address;

	bpf_snprintf(name, sizeof(name), format, &address, sizeof(address));
	__builtin_memcpy(request->name, name, sizeof(name));
	return 0;
}
