#include "collect/periods.h"

#include "model/node.h"

#include "abi/nodes.h"

#define ENOUGH_INTERVALS 10
#define STEADY_PERCENT 75 /* of the intervals lie near their median */

/* The count and sum of the intervals near PERIOD. */
static uint64_t sum_near(const struct cbt_hist *intervals, uint64_t period, uint64_t *count)
{
	uint64_t sum = 0;

	*count = intervals->count;
	if (period_is_near(intervals->min, period) && period_is_near(intervals->max, period))
		return intervals->sum;
	*count = 0;
	VEC_EACH(bin, &intervals->bins) {
		if (period_is_near(bin->value, period)) {
			*count += bin->count;
			sum += bin->value * bin->count;
		}
	}
	return sum;
}

/* Returns the period that it gave up, or 0. */
static uint64_t judge_stretch(struct period_tracker *tracker)
{
	const struct stretch *recent = &tracker->recent;
	uint64_t median = hist_percentile(&recent->intervals, 50), given_up = 0, count, sum;

	sum = sum_near(&recent->intervals, median, &count);
	if (!count || median < SHORTEST_PERIOD_NS ||
	    count * 100 < recent->intervals.count * STEADY_PERCENT)
		return 0;
	if (!period_is_near(median, tracker->period)) {
		/* Calls that are back to back, or mostly late, set their own pace. */
		if (recent->busy_ns * 10 > recent->intervals.sum * 9 || recent->late * 2 > count)
			return 0;
		given_up = tracker->period;
		tracker->steady_sum = tracker->steady_count = 0;
	}
	tracker->steady_sum += sum;
	tracker->steady_count += count;
	tracker->period = tracker->steady_sum / tracker->steady_count;
	return given_up;
}

struct period_news period_follow(struct period_tracker *tracker, const struct stretch *calls,
				 uint64_t now)
{
	struct stretch *recent = &tracker->recent;
	struct period_news news = { .out_of_memory =
					    !hist_merge(&recent->intervals, &calls->intervals) };

	/* BPF went on by the old period until a moment after the change. */
	if (tracker->just_grew) {
		news.has_false_gaps = true;
		news.false_gaps = calls->gaps;
		news.since = recent->began_at;
	} else {
		recent->gaps += calls->gaps;
	}
	recent->busy_ns += calls->busy_ns;
	recent->late += calls->late;
	tracker->just_grew = false;
	if (recent->intervals.count < ENOUGH_INTERVALS)
		return news;
	news.changed_from = judge_stretch(tracker);
	if (news.changed_from && tracker->period > news.changed_from) {
		tracker->just_grew = news.has_false_gaps = true;
		news.false_gaps += tracker->earlier.gaps + recent->gaps;
		news.since = tracker->earlier.began_at;
	}
	hist_free(&recent->intervals);
	tracker->earlier = *recent;
	*recent = (struct stretch){ .began_at = now };
	return news;
}

void period_free(struct period_tracker *tracker)
{
	hist_free(&tracker->recent.intervals);
}
