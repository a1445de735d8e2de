/* Pulse's streams and ALSA's, and the processes that feed them. All need settings.graphs. */
#ifndef BPF_STREAMS_STREAMS_H
#define BPF_STREAMS_STREAMS_H

#include "sched/sched.h"

#define FEEDERS 1024
#define FEEDER_MEMORY_NS 10000000000

extern struct feeder feeders[FEEDERS];
extern __u8 feeder_filter[FEEDERS]; /* it spares other processes a cache miss at each switch */
extern struct stream_watch stream_watch;

/* The current thread leaves its core. */
int read_pulse_rings(void);
int read_pulse_socket(long result);
int look_at_pcm(__u32 descriptor);

int sample_feeder(struct cpu *cpu);
int wants_feeders_stack(__u32 tgid, int syscall, __u64 now);

static __always_inline struct feeder *find_feeder(__u32 tgid)
{
	struct feeder *feeder = &AT(feeders, tgid);

	return settings.graphs && AT(feeder_filter, tgid) && tgid && feeder->tgid == tgid ? feeder
											  : NULL;
}

static __always_inline struct feeder *note_feeder(__u32 tgid, __u64 now)
{
	struct feeder *feeder = &AT(feeders, tgid);

	if (feeder->tgid != tgid) {
		*feeder = (struct feeder){ tgid };
		AT(feeder_filter, tgid) = true;
	}
	feeder->seen_at = now;
	return feeder;
}

static __always_inline void streams_switch_out(struct task_struct *task, __u32 state, __u64 now)
{
	struct feeder *feeder = find_feeder(task->tgid);

	if (feeder && state)
		feeder->slept_at = now;
	if (AT(stream_watch.may_serve_pulse, task->pid))
		read_pulse_rings();
}

#endif
