/* The flight recorder: a call goes to user space only if it is among the worst so far. */
#include "calls/calls.h"
#include "sched/log.h"

struct rankings rankings = { 0 };

static long find_lowest(__u32 index, struct ranking **context)
{
	struct ranking *ranking = *context;

	if (AT(ranking->values, index) < AT(ranking->values, ranking->lowest))
		ranking->lowest = index;
	return 0;
}

/* Racing threads can only leave the floor too low, which costs a record and loses none. */
static __always_inline bool admit(struct ranking *ranking, __u64 ns)
{
	if (ns <= ranking->floor || !ranking->size)
		return false;
	AT(ranking->values, ranking->used < ranking->size ? ranking->used++ : ranking->lowest) = ns;
	if (ranking->used >= ranking->size) {
		bpf_loop(ranking->size, find_lowest, &ranking, 0);
		ranking->floor = AT(ranking->values, ranking->lowest);
	}
	return true;
}

static __always_inline int rank_call(enum call_kind kind, __u64 ns)
{
	if (kind == CALL_GAP)
		return admit(&rankings.gaps, ns);
	if (settings.has_stages && kind == CALL_STRETCH)
		return admit(&rankings.stretches, ns);
	return kind == CALL_SLOW ? admit(&rankings.slow, ns) : admit(&rankings.late, ns);
}

static __always_inline struct episode *episode_of(struct thread *thread, enum call_kind kind,
						  const struct timing *timing)
{
	__u64 cause = timing->cause;

	/* A thread that was woken on time, and then kept waiting, is not its waker's fault. */
	if (kind == CALL_GAP)
		return timing->parts[PART_WAKEUP] > timing->gap_ns / 2 ? &thread->call_wake.delay
								       : &thread->stall;
	asm volatile("" : "+r"(cause));
	return cause == PART_WAKEUP || cause >= PARTS ? &thread->call_wake.delay
						      : &thread->worst[cause];
}

GLOBAL int offer_call(struct thread *thread, __u32 node, enum call_kind kind,
		      const struct timing *timing)
{
	struct call_record *record;
	__u64 began;

	if (!thread || !timing || !rank_call(kind, kind == CALL_GAP ? timing->gap_ns : timing->ns))
		return 0;
	record = RESERVE(call);
	if (!record) {
		count_loss(LOST_LATE_DETAILS);
		return 0;
	}
	began = record->header.at;
	record->node = node;
	record->cpu = bpf_get_smp_processor_id();
	record->kind = kind;
	record->thread = current_tid();
	record->next_event = thread->next_event;
	record->timing = *timing;
	record->tracer_cause =
		thread->held_up.ns > timing->tracer / 2 ? thread->held_up.cause : TRACER_WORK;
	identify_sender(&record->self, &record->header);
	bpf_probe_read_kernel(&record->episode, sizeof(record->episode),
			      episode_of(thread, kind, timing));
	bpf_probe_read_kernel(record->events, sizeof(record->events), thread->events);
	submit(&record->header,
	       (kind == CALL_LATE || kind == CALL_GAP) && log_turns_fast(record->header.at)
		       ? AT_ONCE
		       : WHEN_CONVENIENT);
	charge_tracer(thread, bpf_ktime_get_ns() - began);
	return 0;
}

GLOBAL int announce_thread(struct thread *thread, __u32 node)
{
	struct thread_record *record;

	if (!thread)
		return 0;
	record = RESERVE(thread);
	if (!record)
		return 0;
	record->node = node;
	identify_sender(&record->who, &record->header);
	submit(&record->header, WHEN_CONVENIENT);
	thread->announcements++;
	return 0;
}
