#include "diagnose/recurrence.h"

#include <math.h>
#include <sys/param.h>

/* Fewer may be alike by chance. */
#define FEWEST_INTERVALS 4
#define MOST_INTERVALS 1024
/* Misses that are fewer deadlines apart than this are one bout. */
#define BOUT_DEADLINES 3
/* A glitch shows only in the next call, so the interval varies by a deadline too, up to the most.
 */
#define LEAST_JITTER 0.02
#define MOST_JITTER 0.1
#define STEADY_SHARE 0.8

static int compare_intervals(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* From the start of each bout to that of the next. */
static size_t list_intervals(const struct call *const *calls, size_t count, uint64_t *intervals)
{
	int64_t start = calls[0]->start_ns, end = start;
	size_t listed = 0;

	for (size_t i = 0; i < count && listed < MOST_INTERVALS; i++) {
		const struct call *call = calls[i];

		if (call->start_ns - end > (int64_t)(BOUT_DEADLINES * call->deadline_ns)) {
			intervals[listed++] = (uint64_t)(call->start_ns - start);
			start = call->start_ns;
		}
		end = MAX(end, call->start_ns + (int64_t)call->duration_ns);
	}
	return listed;
}

/* Not every turn need cause a glitch, so a few may be twice or three times as long. 0 for none. */
static uint64_t steady_interval(uint64_t *intervals, size_t count, uint64_t deadline_ns)
{
	double median, jitter, time = 0, turns = 0;
	size_t steady = 0, single = 0, middle = (count - 1) / 2;

	qsort(intervals, count, sizeof(*intervals), compare_intervals);
	median = (double)intervals[middle];
	jitter = MIN(MAX((double)deadline_ns, LEAST_JITTER * median), MOST_JITTER * median);
	for (size_t i = 0; i < count; i++) {
		double multiple = round((double)intervals[i] / median);

		if (multiple < 1 || multiple > 3 ||
		    fabs((double)intervals[i] - multiple * median) > jitter)
			continue;
		steady++;
		single += multiple < 2;
		time += (double)intervals[i];
		turns += multiple;
	}
	return single >= FEWEST_INTERVALS && ratio(steady, count) >= STEADY_SHARE
		       ? (uint64_t)(time / turns)
		       : 0;
}

void note_recurrence(struct problem *problem, const struct call *const *calls, size_t count,
		     struct texts *texts)
{
	uint64_t intervals[MOST_INTERVALS], interval;
	size_t listed = count ? list_intervals(calls, count, intervals) : 0;

	interval = listed < FEWEST_INTERVALS
			   ? 0
			   : steady_interval(intervals, listed, calls[0]->deadline_ns);
	if (!interval)
		return;
	problem->summary = texts_format(texts, "%s It recurs every %s.", problem->summary,
					text_time(interval).text);
	evidence_number(problem, "recurs_every_ns", interval);
}
