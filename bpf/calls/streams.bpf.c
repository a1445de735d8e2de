/* Each thread keeps its own time: it has its own clock, and its own gaps. */
#include "calls/calls.h"

/* Company fades by one with each call made alone, so that a slower thread beside it still counts.
 */
#define COMPANY_STEP 32
#define MOST_COMPANY 255

#define MOST_CLOCK_CHANGE 1024 /* times; a word that changes by more is no longer the clock's */

MAP(stream_stats, ARRAY, __u32, struct stream_stats, 2 * MAX_STREAMS, BPF_F_MMAPABLE);

struct stream_table streams = { 0 };

static long claim_stream(__u32 index, __u32 *claimed)
{
	struct stream *stream = &AT(streams.entries, index);

	if (stream->state != STREAM_FREE || !SWAP(stream->state, STREAM_FREE, STREAM_OPEN))
		return 0;
	*claimed = index + 1;
	return 1;
}

GLOBAL __u32 open_stream(struct thread *thread, __u32 node)
{
	const struct node_entry *entry;
	struct stream *stream;
	__u32 claimed = 0;

	if (!thread)
		return 0;
	ADD_IN_ORDER(streams.opened, 1);
	bpf_loop(MAX_STREAMS, claim_stream, &claimed, 0);
	if (!claimed) {
		count_loss(LOST_PERIODS);
		return 0;
	}
	stream = &AT(streams.entries, claimed - 1);
	entry = &AT(nodes.entries, node);
	if (entry->heir == thread->pid)
		stream->pace = entry->inherited;
	stream->past = (struct stream_past){ .sleeps = thread->sleeps_before_rest,
					     .ticks = thread->timer.ticks };
	stream->node = node;
	stream->pid = thread->pid;
	stream->tid = thread->tid;
	stream->thread_serial = thread->serial;
	thread->has_streams = true;
	return claimed;
}

static long end_if_owned(__u32 index, const __u32 *thread_serial)
{
	struct stream *stream = &AT(streams.entries, index);

	if (stream->state == STREAM_OPEN && stream->thread_serial == *thread_serial)
		ONCE(stream->state) = STREAM_ENDED;
	return 0;
}

GLOBAL int end_streams(__u32 thread_serial)
{
	bpf_loop(MAX_STREAMS, end_if_owned, &thread_serial, 0);
	return 0;
}

/* A stall in which no thread called is a gap only for the first one to call again. */
static __always_inline void share_stall(struct frame *frame, struct node_path *path, __u64 latest,
					__u64 period)
{
	struct node_entry *node = &AT(nodes.entries, frame->node);
	__u64 quiet = frame->start > latest ? frame->start - latest : 0;

	if (node->spans_processes || frame->silence <= period * 3 / 2)
		return;
	if (node->stall_end > path->last_start && node->stall_ns < frame->silence) {
		frame->silence -= node->stall_ns;
	} else if (latest > path->last_start && quiet > period / 2) {
		node->stall_ns = quiet < frame->silence - period ? quiet : frame->silence - period;
		node->stall_end = frame->start;
	}
}

/*
 * The threads of a pool take turns, so one's silence is no gap while another makes the calls. A
 * thread that keeps the period by itself while others call too is no part of their pool.
 */
GLOBAL int measure_silence(struct frame *frame, struct node_path *path, __u64 period)
{
	__u64 latest;
	bool others_called;

	if (!frame || !path)
		return 0;
	latest = ONCE(AT(nodes.entries, frame->node).last_start);
	others_called = latest > path->last_start;
	frame->silence = frame->interval;
	if (frame->interval - period * 3 / 4 > period / 2) {
		if (others_called && path->company <= COMPANY_STEP)
			frame->silence = frame->start > latest ? frame->start - latest : 0;
		else if (frame->stream)
			share_stall(frame, path, latest, period);
	} else if (others_called) {
		path->company = path->company < MOST_COMPANY - COMPANY_STEP
					? path->company + COMPANY_STEP
					: MOST_COMPANY;
	} else if (path->company) {
		path->company--;
	}
	return 0;
}

/* The clock's period is now TO / FROM of what it was. */
static __always_inline void rescale(struct terms *terms, const struct stream_clock *clock, __u64 to,
				    __u64 from)
{
	__u64 factor = (to << 16) / from;

	terms->stretched = to > from;
	terms->pace.period = terms->pace.period * factor >> 16;
	terms->longest_silence = terms->longest_silence * factor >> 16;
	if (!clock->deadline_is_fixed)
		terms->pace.deadline = terms->pace.deadline * factor >> 16;
}

static __always_inline void follow_memory(struct terms *terms, struct stream *stream,
					  struct frame *frame)
{
	__u64 known = stream->clock.value;
	__u32 value = 0, before = stream->past.clock_value;

	if (bpf_probe_read_user(&value, sizeof(value), (void *)stream->clock.address) || !known ||
	    value > known * MOST_CLOCK_CHANGE || (__u64)value * MOST_CLOCK_CHANGE < known)
		return;
	/* A server may stop its graph to change the size. */
	if ((before && before != value) || stream->past.clock_shrank)
		frame->silence = 0;
	stream->past.clock_value = value;
	/* Or it sets the next size while this cycle still runs, and lasts as long as the old one.
	 */
	stream->past.clock_shrank = value < before;
	if (value < before)
		value = before;
	if (value != known)
		rescale(terms, &stream->clock, value, known);
}

/* A step that may be the new period lengthens the deadline, and is a gap until it proves to be. */
static __always_inline void follow_steps(struct terms *terms, const struct stream *stream,
					 const struct thread_timer *timer)
{
	__u64 period = terms->pace.period, longest_silence = timer->period * 3 / 2;

	if (!timer->period || !period || timer->stride == period ||
	    timer->stride > period * MOST_CLOCK_CHANGE)
		return;
	rescale(terms, &stream->clock, timer->stride, period);
	terms->pace.period = timer->period;
	terms->longest_silence = longest_silence;
}

/*
 * Calls that follow each other without a rest share their time: those of one tick its period, and
 * those that fill a deep buffer all that it holds.
 */
static __always_inline __u64 arrears_of(const struct terms *terms, struct stream *stream,
					const struct frame *frame)
{
	__u64 arrears = stream->past.arrears + frame->interval, period = terms->pace.period;
	bool rested = terms->sleeps || terms->ticks;

	stream->past.catches_up = !rested && (stream->past.missed || stream->past.catches_up);
	if (stream->clock.is_timer)
		return rested || stream->past.catches_up ? 0 : arrears;
	if (!stream->clock.is_deep || terms->sleeps || stream->past.missed)
		return 0;
	return arrears > period ? arrears - period : 0;
}

GLOBAL int follow_clock(struct thread *thread, struct frame *frame)
{
	struct stream *stream;
	struct terms *terms;
	__u64 arrears;

	if (!thread || !frame)
		return 0;
	stream = &AT(streams.entries, frame->stream - 1);
	terms = &thread->terms;
	terms->sleeps = frame->usage.sleeps - stream->past.sleeps;
	terms->ticks = thread->timer.ticks - stream->past.ticks;
	terms->stretched = false;
	terms->longest_silence = stream->clock.longest_silence ?: terms->longest_silence;
	if (stream->clock.address)
		follow_memory(terms, stream, frame);
	else if (stream->clock.is_timer)
		follow_steps(terms, stream, &thread->timer);
	else if (!stream->pace.period && terms->ticks && thread->timer.period > terms->pace.period)
		terms->longest_silence =
			thread->timer.period * 3 / 2; /* until its clock is chosen */
	arrears = arrears_of(terms, stream, frame);
	stream->past.arrears = arrears < terms->pace.deadline ? arrears : 0;
	terms->pace.deadline -= stream->past.arrears;
	return 0;
}

/* Only its own thread writes to a stream. */
GLOBAL int count_in_stream(struct thread *thread, struct frame *frame, __u32 bank, int judged)
{
	struct stream_stats *stats;
	const struct terms *terms;
	struct stream *stream;
	__u32 index;
	__u64 ns;

	if (!thread || !frame)
		return 0;
	index = bank * MAX_STREAMS + frame->stream - 1;
	stats = bpf_map_lookup_elem(&stream_stats, &index);
	if (!stats)
		return 0;
	terms = &thread->terms;
	stream = &AT(streams.entries, frame->stream - 1);
	stream->past.sleeps = thread->sleeps_before_rest;
	stream->past.ticks = thread->timer.ticks;
	stream->past.missed = judged != 0;
	stream->sp = REGISTER_SP(user_registers());
	ns = thread->rest_since - frame->start;
	stats->calls++;
	stats->busy_ns += ns;
	if (ns > stats->longest_ns && !terms->stretched)
		stats->longest_ns = ns;
	stats->last_end = thread->rest_since;
	stats->timer_period = thread->timer.period;
	stats->clock_changed |=
		stream->clock.address && stream->past.clock_value != stream->clock.value;
	stats->late += judged & WAS_LATE;
	if (judged & CAME_AFTER_GAP) {
		stats->gaps++;
		if (!stats->gap_limit || terms->longest_silence < stats->gap_limit)
			stats->gap_limit = terms->longest_silence;
	}
	if (!frame->interval)
		return 0;
	/* The further calls of one wake-up say nothing of the rhythm. */
	if (terms->sleeps || terms->ticks || judged & CAME_AFTER_GAP)
		stats->ends_in_gap = (judged & CAME_AFTER_GAP) != 0;
	stats->wakes += terms->sleeps || terms->ticks;
	stats->sleeps += terms->sleeps;
	stats->ticks += terms->ticks;
	add_to_hist(&stats->intervals, bank, frame->interval);
	return 0;
}
