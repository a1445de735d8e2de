/* The traced processes and threads, and what the scheduler and interrupts do to them. */
#ifndef BPF_SCHED_SCHED_H
#define BPF_SCHED_SCHED_H

#include "ring.h"
#include "thread.h"

#define HOLDERS 4

struct holder {
	__u64 start, end;
	struct who who;
};

struct cpu {
	__u64 running_since;
	__u64 next_entry;		  /* in the log */
	__u32 resumed_tid, resumed_entry; /* the entry that waits for this thread's stack */
	__u32 hard_irq, soft_irq, soft_irq_tid, next_holder;
	struct holder holders[HOLDERS]; /* the latest long runs */
};

MAP(processes, HASH, __u32, struct process_entry, MAX_PROCESSES, 0);
MAP(threads, HASH, __u32, struct thread, MAX_THREADS, 0);
MAP(choices, HASH, __u32, struct choice, 2 * MAX_THREADS, 0);
MAP(cpus, PERCPU_ARRAY, __u32, struct cpu, 1, 0);

extern struct filters filters;

int add_current_thread(void);
int choose_by_name(__u32 tgid, __u32 tid, const struct thread_name *name);
/* Counts what the thread leaves open, and frees all that it had. */
int remove_thread(__u32 tid, bool process_is_ending);
/* Says that the current process is new, or has mapped code. */
int announce_code(struct process_entry *process, bool is_fork);

static __always_inline struct cpu *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpus, &zero);
}

/* When only graphs are watched, the verifier drops all the code that these guard. */
static __always_inline bool may_trace_process(__u32 tgid)
{
	return TRACES_PROCESSES(settings) && AT(filters.processes, tgid);
}

static __always_inline struct thread *traced_thread(__u32 tid)
{
	struct thread *thread;

	if (!TRACES_PROCESSES(settings) || !AT(filters.threads, tid) || !control.enabled)
		return NULL;
	thread = bpf_map_lookup_elem(&threads, &tid);
	return thread && thread->session == control.session ? thread : NULL;
}

static __always_inline struct process_entry *traced_process(__u32 tgid)
{
	return may_trace_process(tgid) ? bpf_map_lookup_elem(&processes, &tgid) : NULL;
}

/* The current thread, which is traced from now on. */
static __always_inline struct thread *adopt_thread(void)
{
	__u32 tid = current_tid();
	struct thread *thread = traced_thread(tid);

	return thread || !control.enabled || add_current_thread() ? thread : traced_thread(tid);
}

/* True for the one caller that is to account for its open calls: a pause may race with its exit. */
static __always_inline bool end_session(struct thread *thread)
{
	__u32 session = control.session;

	return SWAP(thread->session, session, 0);
}

/* Follows the task's bursts if a spec matches TEXT, its name from now on. */
static __always_inline void follow_if_named(const struct task_struct *task, const char *text)
{
	struct thread_name name = { 0 };

	if (!settings.names_threads || !may_trace_process(task->tgid))
		return;
	bpf_probe_read_kernel_str(name.text, sizeof(name.text), text);
	choose_by_name(task->tgid, task->pid, &name);
}

static __always_inline void describe_task(struct who *who, struct task_struct *task, __u64 ids)
{
	who->pid = ids >> 32;
	who->tid = ids;
	who->stack = 0;
	who->irq = 0;
	who->policy = task->policy;
	who->priority = task->rt_priority;
	who->in_kernel = !!(task->flags & PF_KTHREAD);
	who->known = true;
#pragma unroll
	for (int i = 0; i < 4; i++) /* in words, which needs no helper */
		((__u32 *)who->comm)[i] = ((const volatile __u32 *)task->comm)[i];
}

static __always_inline void identify(struct who *who, struct task_struct *task)
{
	describe_task(who, task, visible_ids(task));
}

/* The current thread, whose record this is. */
static __always_inline void identify_sender(struct who *who, const struct record_header *header)
{
	describe_task(who, bpf_get_current_task_btf(), (__u64)header->pid << 32 | header->tid);
}

#endif
