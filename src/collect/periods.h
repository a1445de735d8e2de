/* Infers one thread's period from its intervals, refines it, and follows it when it changes. */
#ifndef COLLECT_PERIODS_H
#define COLLECT_PERIODS_H

#include "model/hist.h"

/* A thread's calls of one root over some time. */
struct stretch {
	struct cbt_hist intervals;
	uint64_t began_at, late, gaps;
	uint64_t busy_ns; /* without the longest call, which may have been a stall */
};

/* Starts zeroed, but for a period that is known already. */
struct period_tracker {
	uint64_t period;
	uint64_t steady_sum, steady_count; /* of the intervals near it */
	struct stretch recent, earlier;
	bool just_grew;
};

struct period_news {
	uint64_t changed_from; /* the period has settled at another value */
	bool has_false_gaps;   /* what looked like so many gaps since then was a longer period */
	uint64_t false_gaps, since;
	bool out_of_memory;
};

/* CALLS are those since the last time, up to NOW. */
struct period_news period_follow(struct period_tracker *tracker, const struct stretch *calls,
				 uint64_t now);
void period_free(struct period_tracker *tracker);

#endif
