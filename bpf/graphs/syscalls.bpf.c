/* The syscalls of graphs and streams. Every other one of the machine passes here too. */
#include "graphs/graphs.h"

#include "sched/log.h"

#include <bpf/bpf_tracing.h>

#define PCM_IOCTLS 'A'
#define MAP_SHARED 1

static __always_inline bool is_pcm_ioctl(struct pt_regs *regs, long number)
{
	return number == NR_IOCTL && stream_watch.layout.is_known &&
	       (SYSCALL_ARG1(regs) >> 8 & 0xff) == PCM_IOCTLS && control.enabled;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(before_stream_syscall, struct pt_regs *regs, long number)
{
	/* The ioctl that recovers from an xrun also erases it. */
	if (is_pcm_ioctl(regs, number))
		look_at_pcm(SYSCALL_ARG0(regs));
	/* A daemon that is late goes from one cycle to the next, and overwrites its times. */
	if (is_epoll_wait(number) && AT(daemon_filter, current_tid()) && control.enabled)
		graph_daemon_waits();
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(after_stream_syscall, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int number = SYSCALL_NUMBER(regs);

	if (find_feeder(task->tgid))
		log_syscall_end(task->pid);
	if (is_pcm_ioctl(regs, number))
		look_at_pcm(SYSCALL_ARG0(regs));
	else if (number == NR_MUNMAP && !result)
		graph_remapped(SYSCALL_ARG0(regs), SYSCALL_ARG1(regs));
	else if (number == NR_MMAP && SYSCALL_ARG3(regs) & MAP_SHARED)
		graph_remapped(0, 0);
	else if (result > 0 && AT(stream_watch.may_serve_pulse, task->pid) && control.enabled)
		read_pulse_socket(result);
	return 0;
}
