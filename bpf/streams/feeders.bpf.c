/* The syscalls that feed a stream, and the stacks of a process that is late with them. */
#include "streams/streams.h"

#include "sched/log.h"
#include "stacks/stacks.h"

#include <bpf/bpf_tracing.h>

#define STACKS_PER_SECOND 60
#define GIVEN_UP_NS 2000000000 /* a process that is later has probably paused */
#define PCM_IOCTLS 'A'

struct feeder feeders[FEEDERS] = { 0 };
struct stream_watch stream_watch = { 0 };

static struct quota samples, sleeps;

static __always_inline bool is_late(__u32 tgid, __u64 now)
{
	struct feeder *feeder = find_feeder(tgid);

	return feeder && feeder->due && now - feeder->due < GIVEN_UP_NS;
}

GLOBAL int sample_feeder(struct cpu *cpu)
{
	if (cpu && is_late(current_tgid(), bpf_ktime_get_ns()) && !latest_entry(cpu)->who.stack &&
	    take_quota(&samples, STACKS_PER_SECOND))
		latest_entry(cpu)->who.stack = take_stack_aside();
	return 0;
}

/* Event loops wake all the time, and their stacks tell nothing. */
GLOBAL int wants_feeders_stack(__u32 tgid, int syscall, __u64 now)
{
	return syscall >= 0 && syscall != NR_POLL && syscall != NR_PPOLL && is_late(tgid, now) &&
	       take_quota(&sleeps, STACKS_PER_SECOND);
}

static __always_inline bool is_pcm_ioctl(struct pt_regs *regs, long number)
{
	return number == NR_IOCTL && stream_watch.layout.is_known &&
	       (SYSCALL_ARG1(regs) >> 8 & 0xff) == PCM_IOCTLS && control.enabled;
}

/* The ioctl that recovers from an xrun also erases it. */
SEC("tp_btf/sys_enter")
int BPF_PROG(before_stream_syscall, struct pt_regs *regs, long number)
{
	if (is_pcm_ioctl(regs, number))
		look_at_pcm(SYSCALL_ARG0(regs));
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(after_stream_syscall, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (find_feeder(task->tgid))
		log_syscall_end(task->pid);
	if (is_pcm_ioctl(regs, SYSCALL_NUMBER(regs)))
		look_at_pcm(SYSCALL_ARG0(regs));
	else if (result > 0 && AT(stream_watch.may_serve_pulse, task->pid) && control.enabled)
		read_pulse_socket(result);
	return 0;
}
