/* The threads of audio graphs. Each hook costs nothing unless settings.graphs is set. */
#ifndef BPF_GRAPHS_GRAPHS_H
#define BPF_GRAPHS_GRAPHS_H

#include "sched/sched.h"

/* By tid. They spare other threads a look-up. */
extern __u8 member_filter[THREAD_FILTER_SIZE], daemon_filter[THREAD_FILTER_SIZE];

/* Each is about the current thread, and follows its entry in the scheduler's log. */
int graph_switch_out(struct cpu *cpu, __u32 state, __u64 now);
int graph_sample(struct cpu *cpu);
int graph_exit(void);
int graph_daemon_waits(void);
int graph_remapped(__u64 start, __u64 size);
int graph_exec(void);

int graph_switch_in(__u32 tid, __u64 now);
/*
 * The current thread or an interrupt wakes TID. Unless it is known, it sleeps in HOME, or 0. If the
 * first returns true, the second is to tell user space.
 */
int graph_wake(struct cpu *cpu, __u32 tid, __u64 home, __u64 now);
int graph_send_signal(struct cpu *cpu, __u32 tid, __u64 home, __u64 ids, __u64 now);
/* TID, which is not traced, has been stopped until now. False if it is of no graph. */
int graph_stop_ends(__u64 ids, __u32 tgid, __u32 tid, enum incident_type type, __u64 now);

/* An epoll wait has no address of its own. */
#define EPOLL_HOME 1
#define SMALLEST_PAGE 4096
#define PLAIN_FUTEX_WAIT 0
#define PRIVATE_FUTEX_WAIT 128

static __always_inline bool is_epoll_wait(int number)
{
	return number == NR_EPOLL_WAIT || number == NR_EPOLL_PWAIT || number == NR_EPOLL_PWAIT2;
}

static __always_inline bool may_be_of_graph(__u32 tid)
{
	return AT(member_filter, tid);
}

/* What TASK sleeps on, if a graph's thread could do so between cycles; else 0. */
static __always_inline __u64 possible_home(struct task_struct *task)
{
	struct pt_regs *regs;
	__u64 address;
	int number;

	if (task->flags & PF_KTHREAD || task->pid == task->tgid)
		return 0;
	regs = (struct pt_regs *)bpf_task_pt_regs(task);
	number = SYSCALL_NUMBER(regs);
	if (is_epoll_wait(number))
		return EPOLL_HOME;
	address = SYSCALL_ARG0(regs);
	return number == NR_FUTEX && !(address % SMALLEST_PAGE) &&
			       ((__u32)SYSCALL_ARG1(regs) & ~PRIVATE_FUTEX_WAIT) == PLAIN_FUTEX_WAIT
		       ? address
		       : 0;
}

static __always_inline void note_graph_waking(struct cpu *cpu, struct task_struct *task, __u64 now)
{
	__u64 home = settings.graphs ? possible_home(task) : 0;

	if (settings.graphs && (home || may_be_of_graph(task->pid)) &&
	    graph_wake(cpu, task->pid, home, now))
		graph_send_signal(cpu, task->pid, home, visible_ids(task), now);
}

#endif
