#include "collect/periods.h"

#include "model/node.h"

#include "abi/nodes.h"

#define ENOUGH_BEATS 10
#define STEADY_PERCENT 75 /* of the intervals lie near their median */
#define MOST_CALLS_IN_A_WAKE 256

bool stretch_add(struct stretch *stretch, const struct stretch *calls)
{
	stretch->late += calls->late;
	stretch->busy_ns += calls->busy_ns;
	stretch->wakes += calls->wakes;
	stretch->sleeps += calls->sleeps;
	stretch->ticks += calls->ticks;
	return hist_merge(&stretch->intervals, &calls->intervals);
}

uint64_t stretch_beats(const struct stretch *stretch)
{
	uint64_t count = stretch->intervals.count;

	return stretch->wakes && stretch->wakes * MOST_CALLS_IN_A_WAKE >= count ? stretch->wakes
										: count;
}

struct near_intervals {
	uint64_t median, count, sum;
};

/* Of the longest BEATS intervals. The rest lie between the calls of one wake-up, and add to them.
 */
static struct near_intervals find_near(const struct cbt_hist *intervals, uint64_t beats)
{
	struct near_intervals near = {
		.median = hist_percentile(intervals,
					  100 - 50.0 * (double)beats / (double)intervals->count)
	};
	uint64_t left = beats, rest = 0, rest_count = intervals->count - beats;

	if (period_is_near(intervals->min, near.median) &&
	    period_is_near(intervals->max, near.median))
		return (struct near_intervals){ near.median, intervals->count, intervals->sum };
	for (size_t i = intervals->bins.count; i--;) {
		const struct hist_bin *bin = &intervals->bins.items[i];
		uint64_t taken = bin->count < left ? bin->count : left;

		left -= taken;
		rest += bin->value * (bin->count - taken);
		if (period_is_near(bin->value, near.median)) {
			near.count += taken;
			near.sum += bin->value * taken;
		}
	}
	/* A few calls that caught up after a stall are no part of each period. */
	if (rest_count && rest_count * 4 >= beats * 3 && rest / rest_count < near.median * 3 / 4)
		near.sum += rest / beats * near.count;
	return near;
}

/* Calls that are back to back set their own pace, and late ones miss the next wake-up. */
static bool is_overloaded(const struct period_tracker *tracker, uint64_t interval)
{
	const struct stretch *recent = &tracker->recent;
	double load = (double)recent->busy_ns / (double)recent->intervals.sum;

	return load > 0.9 || (recent->late * 2 > stretch_beats(recent) &&
			      (1 - load) * (double)interval < 1.5 * (double)tracker->period);
}

bool period_judge(struct period_tracker *tracker)
{
	uint64_t beats = stretch_beats(&tracker->recent), mean;
	struct near_intervals near;

	if (beats < ENOUGH_BEATS)
		return false;
	near = find_near(&tracker->recent.intervals, beats);
	mean = near.count ? near.sum / near.count : 0;
	if (mean < SHORTEST_PERIOD_NS || near.count * 100 < beats * STEADY_PERCENT)
		return true;
	if (!period_is_near(mean, tracker->period)) {
		if (is_overloaded(tracker, mean))
			return true;
		tracker->steady_sum = tracker->steady_count = 0;
	}
	tracker->steady_sum += near.sum;
	tracker->steady_count += near.count;
	tracker->period = tracker->steady_sum / tracker->steady_count;
	return true;
}

void period_clear(struct period_tracker *tracker)
{
	hist_free(&tracker->recent.intervals);
	tracker->recent = (struct stretch){ 0 };
}
