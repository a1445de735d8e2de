/* What a finished call adds to its node. */
#include "calls/calls.h"
#include "self/delays.h"

#define MOST_ANNOUNCEMENTS 16

MAP(node_stats, ARRAY, __u32, struct node_stats, 2 * MAX_NODES, BPF_F_MMAPABLE);

static __always_inline struct node_stats *stats_of(__u32 bank, __u32 node)
{
	__u32 index = bank * MAX_NODES + node;
	struct node_stats *stats = bpf_map_lookup_elem(&node_stats, &index);

	if (stats && !stats->touched)
		stats->touched = true;
	return stats;
}

GLOBAL int count_unfinished(__u32 node, enum outcome outcome)
{
	struct node_stats *stats = stats_of(begin_writing(), node);

	if (stats && outcome == ABANDONED)
		ADD(stats->abandoned, 1);
	else if (stats)
		ADD(stats->untimed, 1);
	if (stats && outcome == UNTIMED_AUDITED)
		ADD(stats->untimed_audited, 1);
	end_writing();
	return 0;
}

/* Takes up to WANTED from what is LEFT, so that the parts always add up. */
static __always_inline __u64 take(__u64 *left, __u64 wanted)
{
	__u64 taken = wanted < *left ? wanted : *left;

	*left -= taken;
	return taken;
}

static __always_inline bool counts_from_wake(struct thread *thread, struct frame *frame)
{
	return frame->flags & FRAME_AFTER_WAKE && thread->call_wake.delay.start <= frame->start;
}

GLOBAL int break_down(struct timing *timing, const struct usage *before, const struct usage *after)
{
	__u64 left;

	if (!timing || !before || !after)
		return 0;
	left = timing->ns;
	timing->parts[PART_WAKEUP] = take(&left, timing->parts[PART_WAKEUP]);
	timing->parts[PART_BLOCKED] = take(&left, after->blocked - before->blocked);
	timing->parts[PART_PREEMPTED] = take(&left, after->preempted - before->preempted);
	timing->parts[PART_FAULT] = take(&left, after->fault - before->fault);
	timing->parts[PART_IRQ] = take(&left, after->irq - before->irq);
	timing->parts[PART_CPU] = left;
	left = timing->ns < NONE ? timing->ns : NONE;
	timing->tracer = take(&left, after->tracer - before->tracer);
	timing->minor_faults = after->minor_faults - before->minor_faults;
	timing->major_faults = after->major_faults - before->major_faults;
	return 0;
}

GLOBAL __u32 largest_part(const struct timing *timing)
{
	__u32 largest = 0;
	__u64 ns = 0;

	for (__u32 part = 0; timing && part < PARTS; part++) {
		if (timing->parts[part] > ns) {
			ns = timing->parts[part];
			largest = part;
		}
	}
	return largest;
}

/* The same rounding as OBS, which compares whole microseconds. */
GLOBAL int count_shares(struct node_stats *stats, __u64 period, __u64 ns, __u64 interval)
{
	__u64 period_us = (period + 500) / 1000, interval_us = (interval + 500) / 1000;

	if (!stats)
		return 0;
	if ((ns + 500) / 1000 < period_us)
		ADD(stats->below_period, 1);
	if (interval && interval_us < period_us * 98 / 100)
		ADD(stats->under_band, 1);
	else if (interval_us > (period_us * 102 + 50) / 100)
		ADD(stats->over_band, 1);
	return 0;
}

/*
 * A block-size adapter has no call to make at some of its wake-ups. The thread has then waited
 * twice or more, for equally long, and the extra wait is no silence.
 */
static __always_inline __u64 idle_wait(struct thread *thread, struct frame *frame)
{
	__u64 sleeps = frame->usage.sleeps - thread->sleeps_before_rest, wait = thread->stall.ns;
	__u64 period = thread->terms.pace.period, silence = frame->silence;

	if (thread->terms.ticks > 1 && thread->timer.equal_steps > 1)
		return thread->timer.step ?: thread->timer.period;
	if (!(frame->flags & FRAME_ROOT) || sleeps < 2 || wait > period * 5 / 4)
		return 0;
	return wait * sleeps - silence * 7 / 8 <= silence / 4 ? wait : 0;
}

/* Judged at the call's end, when it is known whether its own slow wake-up made it late. */
static __always_inline int count_gap(struct thread *thread, struct frame *frame,
				     struct timing *timing)
{
	__u64 previous = frame->start - frame->silence, period = thread->terms.pace.period;
	__u64 excused, left;

	if (frame->silence <= thread->terms.longest_silence ||
	    (AT(control.callbacks, frame->callback).flags & CALLS_HAVE_NO_GAPS &&
	     !(frame->stream && AT(streams.entries, frame->stream - 1).pace.period)))
		return 0;
	excused = idle_wait(thread, frame);
	if (thread->last_late_end > previous)
		excused += thread->last_late_ns;
	/* Its wait for a core made it late, or did no harm: it ended before the next was due. */
	if (timing->deadline &&
	    (timing->ns > timing->deadline || timing->start + timing->ns <= previous + 2 * period))
		excused += frame->start - timing->start;
	if (frame->silence <= excused + thread->terms.longest_silence)
		return 0;
	timing->gap_start = previous + period;
	timing->gap_ns = frame->silence - period;
	left = timing->gap_ns < NONE ? timing->gap_ns : NONE;
	timing->tracer = take(&left, frame->usage.tracer - thread->tracer_at_last_call);
	offer_call(thread, frame->node, CALL_GAP, timing);
	return CAME_AFTER_GAP;
}

static __always_inline void note_late_call(struct thread *thread, __u64 end, __u64 ns)
{
	thread->last_late_end = end;
	thread->last_late_ns = ns;
}

GLOBAL int judge_call(struct thread *thread, struct frame *frame, const struct usage *after,
		      __u64 now, struct node_stats *stats)
{
	struct timing timing = { 0 };
	const struct pace *pace;
	bool late, woke;
	int gap = 0;

	if (!thread || !frame || !stats)
		return 0;
	pace = &thread->terms.pace;
	woke = counts_from_wake(thread, frame);
	timing.start = woke ? thread->call_wake.delay.start : frame->start;
	timing.parts[PART_WAKEUP] = woke ? thread->call_wake.delay.ns : 0;
	timing.ns = now - timing.start;
	timing.deadline = pace->deadline;
	late = timing.deadline && timing.ns > timing.deadline;
	if (pace->period) {
		count_shares(stats, pace->period, now - frame->start, frame->interval);
		gap = count_gap(thread, frame, &timing);
		if (gap && !frame->stream)
			ADD(stats->gaps, 1);
	}
	/* A root with no deadline yet may be about to get one, and prove to have been late. */
	if (late || (!timing.deadline && frame->flags & FRAME_ROOT))
		note_late_call(thread, now, timing.ns);
	if (!late && !(frame->flags & FRAME_ROOT && timing.ns > rankings.slow.floor))
		return gap;
	break_down(&timing, woke ? &thread->call_wake.usage : &frame->usage, after);
	timing.cause = largest_part(&timing);
	if (late && timing.cause < PARTS)
		ADD(stats->late[timing.cause], 1);
	offer_call(thread, frame->node, late ? CALL_LATE : CALL_SLOW, &timing);
	if (late && timing.ns - timing.tracer <= timing.deadline)
		gap |= WAS_LATE_BY_US;
	return late ? gap | WAS_LATE : gap;
}

/* False for most calls of a hot function: with no terms to break, only the slowest matter. */
static __always_inline bool needs_judging(struct thread *thread, struct frame *frame, __u64 now)
{
	if (thread->terms.pace.period | thread->terms.pace.deadline)
		return true;
	if (!(frame->flags & FRAME_ROOT))
		return false;
	if (frame->flags & FRAME_AFTER_WAKE || now - frame->start > rankings.slow.floor)
		return true;
	note_late_call(thread, now, now - frame->start);
	return false;
}

static __always_inline void count_root(struct thread *thread, struct frame *frame,
				       struct node_stats *stats, __u32 bank)
{
	if (counts_from_wake(thread, frame))
		add_to_hist(&stats->hists[HIST_WAKEUP], bank, thread->call_wake.delay.ns);
	if (thread->usage.moves != thread->moves_at_last_call)
		ADD(stats->migrations, 1);
	if (!thread->syscall.active)
		count_unseen_faults(thread);
	thread->moves_at_last_call = thread->usage.moves;
	/* Its first root may be a false one, under a scope that was open when we came. */
	if (frame->node != thread->last_root && thread->announcements < MOST_ANNOUNCEMENTS)
		announce_thread(thread, frame->node);
}

static __always_inline void count_times(struct node_stats *stats, __u32 bank, __u64 ns, __u64 oncpu,
					__u32 switches)
{
	if (!switches && oncpu == ns) {
		add_to_hist(&stats->hists[HIST_UNBROKEN], bank, ns);
		return;
	}
	add_to_hist(&stats->hists[HIST_DURATION], bank, ns);
	add_to_hist(&stats->hists[HIST_ONCPU], bank, oncpu);
	add_to_hist(&stats->hists[HIST_OFFCPU], bank, switches);
}

GLOBAL int count_own_time(const struct frame *frame, const struct own_time *time)
{
	struct node_stats *stats;
	__u64 oncpu;
	__u32 bank;

	if (!frame || !time)
		return 0;
	oncpu = time->ns;
	take(&oncpu, time->offcpu);
	bank = begin_writing();
	stats = stats_of(bank, frame->node);
	if (stats) {
		count_times(stats, bank, time->ns, oncpu, time->switches);
		if (time->blocked)
			ADD(stats->blocked_ns, time->blocked);
		if (frame->interval)
			add_to_hist(&stats->hists[HIST_INTERVAL], bank, frame->interval);
	}
	end_writing();
	return 0;
}

/* It has no frame, so that the calls around it keep their wake-ups, gaps and findings. */
GLOBAL int count_syscall(struct thread *thread)
{
	const struct usage *before, *after;
	struct node_stats *stats;
	__u64 ns, oncpu;
	__u32 node, bank;

	if (!thread || !thread->timed_syscall.callback)
		return 0;
	before = &thread->timed_syscall.usage;
	after = &thread->at_close;
	oncpu = ns = read_usage(thread, &thread->at_close) - thread->timed_syscall.start;
	take(&oncpu, after->offcpu - before->offcpu);
	node = find_node(NONE, thread->timed_syscall.callback - 1, 0, thread->pid);
	thread->timed_syscall.callback = 0;
	if (node == NONE) {
		count_loss(LOST_NODES);
		return 0;
	}
	if (skips_call(&AT(nodes.entries, node)))
		return 0;
	bank = begin_writing();
	stats = stats_of(bank, node);
	if (stats) {
		count_times(stats, bank, ns, oncpu, after->switches - before->switches);
		ADD(stats->blocked_ns, after->blocked - before->blocked);
	}
	end_writing();
	return 0;
}

static __always_inline void own_up(struct thread *thread, struct frame *frame, __u64 ns, int judged)
{
	if (thread->at_close.tracer !=
	    (frame->flags & FRAME_ROOT ? thread->tracer_at_last_call : frame->usage.tracer))
		send_delay(thread, frame, ns,
			   counts_from_wake(thread, frame) ? thread->call_wake.delay.ns : 0,
			   judged & WAS_LATE_BY_US);
}

static __always_inline void count_call(struct thread *thread, struct frame *frame)
{
	struct usage *after = &thread->at_close;
	__u64 now, ns, oncpu, bytes;
	struct node_stats *stats;
	__u32 bank;
	int judged;

	now = read_usage(thread, after);
	oncpu = ns = now - frame->start;
	take(&oncpu, after->offcpu - frame->usage.offcpu);
	log_event(thread, EVENT_CALL, frame->start, ns, frame->node, 0);
	bank = begin_writing();
	stats = stats_of(bank, frame->node);
	if (stats) {
		count_times(stats, bank, ns, oncpu, after->switches - frame->usage.switches);
		if (after->blocked != frame->usage.blocked)
			ADD(stats->blocked_ns, after->blocked - frame->usage.blocked);
		if (frame->flags & FRAME_ROOT)
			count_root(thread, frame, stats, bank);
		bytes = settings.reads_arguments && frame->flags & FRAME_HAS_ROWS
				? count_rows(thread, frame, bank, ns)
				: 0;
		if (bytes)
			ADD(stats->bytes, bytes);
		set_terms(thread, frame);
		judged = needs_judging(thread, frame, now)
				 ? judge_call(thread, frame, after, now, stats)
				 : 0;
		own_up(thread, frame, ns, judged);
		if (frame->flags & FRAME_ROOT) {
			thread->rest_since = now;
			thread->sleeps_before_rest = after->sleeps;
		}
		if (frame->stream)
			count_in_stream(thread, frame, bank, judged);
		else if (frame->interval)
			add_to_hist(&stats->hists[HIST_INTERVAL], bank, frame->interval);
	}
	end_writing();
}

GLOBAL int close_frame(struct thread *thread, int index)
{
	struct frame *frame;

	if (!thread)
		return 0;
	frame = &AT(thread->frames, index);
	if (!(frame->flags & FRAME_SKIPPED))
		count_call(thread, frame);
	release_frame(thread, frame, index);
	return 0;
}
