/* Holds what a process declares against what one of its threads does. */
#ifndef COLLECT_CLOCK_CHOICE_H
#define COLLECT_CLOCK_CHOICE_H

#include "clocks/clock.h"
#include "collect/periods.h"

/* With fewer beats than this, nothing is chosen. */
#define BEATS_TO_CHOOSE 3

/*
 * The one of CLOCKS that drives the calls, or NULL. IS_JUDGED says that TRACKER has just judged its
 * recent calls. OWN_ONLY leaves out the clocks that the thread merely keeps step with.
 */
const struct clock *choose_clock(const struct clock_list *clocks,
				 const struct period_tracker *tracker, bool is_judged,
				 bool own_only);

/* How many of CLOCK's periods lie between two calls: 1, unless they are for larger blocks. */
double periods_per_call(const struct clock *clock, const struct period_tracker *tracker);

/* Whether the calls come by their thread's timer, which has this PERIOD. */
bool follows_timer(const struct stretch *calls, uint64_t period);

/* The calls are the backend's wake-ups, several for each of CLOCK's periods. */
bool wakes_with_backend(const struct clock *clock, const struct stretch *calls);

#endif
