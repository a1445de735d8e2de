/* Infers one thread's period from its intervals, refines it, and follows it when it changes. */
#ifndef COLLECT_PERIODS_H
#define COLLECT_PERIODS_H

#include "model/hist.h"

/* A thread's calls of one root over some time. */
struct stretch {
	struct cbt_hist intervals;
	uint64_t late;
	uint64_t busy_ns;	/* without the longest call, which may have been a stall */
	uint64_t wakes;		/* intervals in which the thread slept, or its timer ticked */
	uint64_t sleeps, ticks; /* how often it did */
};

/* False when out of memory. */
bool stretch_add(struct stretch *stretch, const struct stretch *calls);

/* How many of its intervals ended a wake-up's calls; all, for a thread that hardly ever rests. */
uint64_t stretch_beats(const struct stretch *stretch);

/* Starts zeroed, but for a period that is known already. */
struct period_tracker {
	uint64_t period;
	uint64_t steady_sum, steady_count; /* of the intervals near it */
	struct stretch recent;		   /* add calls here */
};

/* Judges the recent calls if there are enough, and says whether there were. */
bool period_judge(struct period_tracker *tracker);

/* Forgets the recent calls. */
void period_clear(struct period_tracker *tracker);

#endif
