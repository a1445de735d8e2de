#include "collect/stream_pace.h"

#include "base/clock.h"
#include "collect/clock_choice.h"

#include <math.h>

#define FIRST_SEARCH_PAUSE_NS (500 * MILLISECOND)
#define LONGEST_SEARCH_PAUSE_NS (64 * SECOND)
/* Each read takes the target's address space lock for a moment. */
#define REFRESH_NS SECOND
#define PAUSE_CHECK_NS (150 * MILLISECOND)

bool stream_pace_wants_search(const struct stream_pace *pace, uint64_t now)
{
	return (pace->source != PACE_OF_CLOCK || pace->clock_is_gone) &&
	       now - pace->searched_at >= pace->search_pause;
}

void stream_pace_search(struct stream_pace *pace, const struct stream *stream,
			const struct stream_pace *sibling, uint64_t now)
{
	VEC_FREE(&pace->candidates);
	if (sibling)
		VEC_APPEND_ALL(&pace->candidates, &sibling->candidates);
	else
		pace->candidates =
			pace->finder->find(pace->context, stream->pid, stream->tid, stream->sp);
	pace->searched_at = now;
	if (pace->search_pause < LONGEST_SEARCH_PAUSE_NS)
		pace->search_pause = pace->search_pause * 2 ?: FIRST_SEARCH_PAUSE_NS;
}

/* A clock that is gone stays in force until the calls show that the stream goes on without it. */
static void refresh(struct stream_pace *pace, uint64_t now)
{
	pace->refreshed_at = now;
	if (pace->finder->refresh(pace->context, pace->pid, &pace->clock)) {
		pace->was_paused |= pace->clock.is_paused;
		return;
	}
	pace->clock_is_gone = true;
	pace->clock.size_address = 0;
	pace->search_pause = 0;
	VEC_FREE(&pace->candidates);
}

static bool has_clock(const struct stream_pace *pace)
{
	return pace->source == PACE_OF_CLOCK && !pace->clock_is_gone;
}

void stream_pace_check_pause(struct stream_pace *pace, uint64_t now)
{
	if (has_clock(pace) && !pace->was_paused && !pace->clock.size_address &&
	    now - pace->refreshed_at >= PAUSE_CHECK_NS)
		refresh(pace, now);
}

static bool has_own_candidate(const struct stream_pace *pace)
{
	VEC_EACH(clock, &pace->candidates)
		if (clock->is_own)
			return true;
	return false;
}

static void choose(struct stream_pace *pace, uint64_t timer_period, bool is_judged)
{
	bool is_timed = follows_timer(&pace->tracker.recent, timer_period);
	const struct clock *clock =
		choose_clock(&pace->candidates, &pace->tracker, is_judged,
			     is_timed || pace->source == PACE_OF_TIMER || pace->never_infers);

	if (clock) {
		pace->source = PACE_OF_CLOCK;
		pace->clock = *clock;
		pace->wakes_with_backend = wakes_with_backend(clock, &pace->tracker.recent);
		pace->periods_per_call = periods_per_call(clock, &pace->tracker);
		pace->clock_is_gone = false;
		VEC_FREE(&pace->candidates);
	} else if (!is_judged && has_own_candidate(pace)) {
		return;
	} else if (is_timed) {
		pace->source = PACE_OF_TIMER;
	} else if (is_judged || (pace->source == PACE_UNDECIDED && pace->searched_at)) {
		pace->source = PACE_OF_INTERVALS;
	}
}

/* A thread that only kept step with a clock may go its own way. */
static bool has_left_clock(const struct stream_pace *pace)
{
	uint64_t period = pace->tracker.period;

	return !pace->clock.is_own && pace->tracker.steady_count &&
	       (period > 2 * pace->clock.period || 2 * period < pace->clock.period);
}

bool stream_pace_follow(struct stream_pace *pace, const struct stretch *calls,
			const struct stream_stats *stats, uint64_t now)
{
	bool stored = stretch_add(&pace->tracker.recent, calls);
	bool is_judged = period_judge(&pace->tracker);

	if (has_clock(pace) && stats->calls &&
	    (stats->clock_changed || stats->gaps || now - pace->refreshed_at >= REFRESH_NS))
		refresh(pace, now);
	if (has_clock(pace) && is_judged && has_left_clock(pace))
		pace->source = PACE_OF_INTERVALS;
	if (!has_clock(pace))
		choose(pace, stats->timer_period, is_judged);
	pace->timer_period = stats->timer_period ?: pace->timer_period;
	if (is_judged)
		period_clear(&pace->tracker);
	return stored;
}

/* The period that it started from may be out of date, if its timer is slower by now. */
bool stream_pace_is_decided(const struct stream_pace *pace)
{
	const struct period_tracker *tracker = &pace->tracker;

	if (pace->source != PACE_OF_INTERVALS)
		return pace->source != PACE_UNDECIDED;
	return tracker->steady_count || !tracker->recent.ticks ||
	       pace->timer_period <= tracker->period * 3 / 2;
}

struct clock stream_pace_now(const struct stream_pace *pace)
{
	uint64_t period = pace->source == PACE_OF_TIMER ? pace->timer_period : pace->tracker.period;
	struct clock clock = pace->clock;

	if (pace->source == PACE_UNDECIDED ||
	    (pace->source == PACE_OF_INTERVALS && pace->never_infers))
		return (struct clock){ 0 };
	if (pace->source != PACE_OF_CLOCK)
		return (struct clock){ period, period, .longest_silence = period * 3 / 2 };
	if (pace->wakes_with_backend && clock.backend_silence)
		clock.longest_silence = clock.backend_silence;
	clock.period = (uint64_t)llround((double)clock.period * pace->periods_per_call);
	clock.longest_silence += clock.period - pace->clock.period;
	return clock;
}

void stream_pace_free(struct stream_pace *pace)
{
	period_clear(&pace->tracker);
	VEC_FREE(&pace->candidates);
}
