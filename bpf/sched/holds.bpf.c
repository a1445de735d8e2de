/*
 * SIGSTOP is the only way that a program has to keep a thread from its next instruction. To stay
 * unseen it must never take effect, so we also wake a real-time thread of ours on the same CPU.
 * That runs before the kernel looks at the signal, and catches it with ptrace.
 */
#include "sched/holds.h"

#include "sched/sched.h"

#include <bpf/bpf_tracing.h>

/* The thread may move to another CPU while its catcher works, and is then put off there too. */
#define MOST_RINGS 64
#define INTERRUPT_NS 5000
#define MOST_SPINS 1000

struct holds holds = { 0 };

static __always_inline __u32 start_hold(__u32 pid, __u32 tid)
{
	__u32 slot = ADD(holds.next, 1) % MAX_HOLDS;
	struct hold *hold = &AT(holds.slots, slot);
	struct thread *thread = traced_thread(current_tid());

	if (ONCE(hold->pid) || bpf_send_signal_thread(SIGSTOP)) {
		/* It runs on, ahead of its probes. */
		count_loss(LOST_PROCESSES);
		return 0;
	}
	if (thread)
		thread->awaits_hold = true;
	hold->tid = tid;
	hold->global_tid = current_tid();
	AT(holds.rings, hold->global_tid) = (struct rings){ hold->global_tid, MOST_RINGS };
	ADD_IN_ORDER(hold->pid, pid);
	return slot + 1;
}

GLOBAL __u32 hold_thread(__u32 pid, __u32 tid)
{
	__u32 stop = 0;

	if (!settings.holds)
		return 0;
	ADD_IN_ORDER(holds.starting, 1);
	if (ONCE(holds.on))
		stop = start_hold(pid, tid);
	ADD_IN_ORDER(holds.starting, -1);
	return stop;
}

static long has_passed(__u32 round, __u64 *deadline)
{
	return bpf_ktime_get_ns() > *deadline;
}

/* The bell wakes its catcher by an interrupt to this CPU, which may take a moment to arrive. */
GLOBAL int await_interrupt(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 deadline = bpf_ktime_get_ns() + INTERRUPT_NS;

	bpf_loop(MOST_SPINS, has_passed, &deadline, 0);
	/* PREEMPT_RT leaves the signal to a thread of the lowest real-time priority. */
	if (task->prio < MAX_RT_PRIO && !(task->pending.signal.sig[0] >> (SIGSTOP - 1) & 1))
		holds.outrun = true;
	return 0;
}

/*
 * These run after the programs that hold, and apart from them: a kernel that lets the catcher
 * preempt a program skips that program on this CPU until the thread runs again.
 */
SEC("tp_btf/sys_exit")
int after_syscall(void *context)
{
	call_catcher(context);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int after_exec(void *context)
{
	call_catcher(context);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(before_running, bool preempt, struct task_struct *previous, struct task_struct *next)
{
	ring_bell(ctx, next->pid);
	return 0;
}
