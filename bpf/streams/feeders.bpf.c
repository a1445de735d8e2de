/* The stacks of a process that is late with feeding its stream. */
#include "streams/streams.h"

#include "sched/log.h"
#include "stacks/stacks.h"

#define STACKS_PER_SECOND 60
#define GIVEN_UP_NS 2000000000 /* a process that is later has probably paused */

struct feeder feeders[FEEDERS] = { 0 };
__u8 feeder_filter[FEEDERS] = { 0 };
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
