#include "collect/clock_choice.h"

#include "model/node.h"

#include <math.h>

#define IN_STEP 0.02
#define MOST_MISSED_PERIODS 8

static bool is_in_step(uint64_t period, uint64_t inferred)
{
	return fabs((double)inferred - (double)period) <= IN_STEP * (double)period;
}

static bool is_slower(const struct stretch *calls, const struct clock *clock)
{
	return calls->intervals.sum / stretch_beats(calls) > clock->period * 5 / 4;
}

/* The thread wakes for each period, and has a call to make only in some. */
static bool skips_wakes(const struct stretch *calls, uint64_t wake_ups)
{
	return wake_ups * 4 > stretch_beats(calls) * 7;
}

/* Most of its time passed in intervals that the buffer outlasts. */
static bool keeps_up(const struct stretch *calls, const struct clock *clock)
{
	uint64_t beyond = 0;

	VEC_EACH(bin, &calls->intervals.bins)
		if (bin->value > clock->longest_silence)
			beyond += bin->value * bin->count;
	return beyond * 2 <= calls->intervals.sum;
}

static bool may_have_larger_blocks(const struct stretch *calls, const struct clock *clock)
{
	return is_slower(calls, clock) &&
	       (skips_wakes(calls, calls->sleeps) ||
		(clock->deadline > clock->period && calls->sleeps >= calls->intervals.count &&
		 keeps_up(calls, clock)));
}

double periods_per_call(const struct clock *clock, const struct period_tracker *tracker)
{
	double periods = (double)tracker->period / (double)clock->period;

	if (!tracker->steady_count || periods < 1.25 ||
	    !may_have_larger_blocks(&tracker->recent, clock))
		return 1;
	return fabs(periods - round(periods)) <= IN_STEP * periods ? round(periods) : periods;
}

bool wakes_with_backend(const struct clock *clock, const struct stretch *calls)
{
	return clock->backend_silence &&
	       calls->intervals.sum < stretch_beats(calls) * clock->period / 2;
}

/* A thread that runs the stream and falls behind it is in trouble, and has no other period. */
static bool drives(const struct clock *clock, const struct period_tracker *tracker, bool is_judged)
{
	const struct stretch *calls = &tracker->recent;

	if (may_have_larger_blocks(calls, clock))
		return is_judged &&
		       (periods_per_call(clock, tracker) > 1 || keeps_up(calls, clock));
	return keeps_up(calls, clock) || calls->busy_ns * 2 > calls->intervals.sum ||
	       (is_judged &&
		hist_percentile(&calls->intervals, 50) <= clock->period * MOST_MISSED_PERIODS);
}

const struct clock *choose_clock(const struct clock_list *clocks,
				 const struct period_tracker *tracker, bool is_judged,
				 bool own_only)
{
	const struct stretch *calls = &tracker->recent;
	uint64_t beats = stretch_beats(calls);
	const struct clock *chosen = NULL;

	if (beats < BEATS_TO_CHOOSE)
		return NULL;
	VEC_EACH(clock, clocks) {
		if (!clock->is_own || clock->is_paused ||
		    (chosen && chosen->reader != clock->reader))
			continue;
		/* Of several streams of one kind, the one whose rhythm it has. */
		if (period_is_near(calls->intervals.sum / beats, clock->period))
			return clock;
		if (!chosen && drives(clock, tracker, is_judged))
			chosen = clock;
	}
	VEC_EACH(clock, clocks)
		if (!chosen && !own_only && tracker->steady_count &&
		    is_in_step(clock->period, tracker->period))
			chosen = clock;
	return chosen;
}

bool follows_timer(const struct stretch *calls, uint64_t period)
{
	uint64_t beats = stretch_beats(calls);

	return period && beats >= BEATS_TO_CHOOSE && calls->ticks * 4 >= beats * 3 &&
	       !skips_wakes(calls, calls->ticks);
}
