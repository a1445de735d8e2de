/* Decides one stream's pace: by a clock that drives it, by its timer, or else by its intervals. */
#ifndef COLLECT_STREAM_PACE_H
#define COLLECT_STREAM_PACE_H

#include "abi/counters.h"
#include "abi/nodes.h"
#include "clocks/clock.h"
#include "collect/periods.h"

/* The way to the target's memory: see clocks/find.h. Both fail once the process is gone. */
struct clock_finder {
	struct clock_list (*find)(void *context, uint32_t pid, uint32_t tid, uint64_t sp);
	bool (*refresh)(void *context, uint32_t pid, struct clock *clock);
};

enum pace_source {
	PACE_UNDECIDED,
	PACE_OF_INTERVALS,
	PACE_OF_TIMER,
	PACE_OF_CLOCK
};

/* Starts zeroed, but for the first four and a period for the tracker to start from. */
struct stream_pace {
	const struct clock_finder *finder;
	void *context;
	uint32_t pid;
	bool never_infers; /* its intervals are those of other threads' requests */

	enum pace_source source;
	struct period_tracker tracker;
	uint64_t timer_period;

	struct clock_list candidates;
	uint64_t searched_at, search_pause;

	struct clock clock;
	double periods_per_call;
	uint64_t refreshed_at;
	bool clock_is_gone, was_paused, wakes_with_backend;
};

/* Whether it would now look for clocks, which takes some milliseconds. */
bool stream_pace_wants_search(const struct stream_pace *pace, uint64_t now);
/* SIBLING, if not NULL, is of the same thread, and has just searched. */
void stream_pace_search(struct stream_pace *pace, const struct stream *stream,
			const struct stream_pace *sibling, uint64_t now);

/* CALLS and STATS are those since the last time. False when out of memory. */
bool stream_pace_follow(struct stream_pace *pace, const struct stretch *calls,
			const struct stream_stats *stats, uint64_t now);

/* While no calls come: finds out whether that is on purpose. */
void stream_pace_check_pause(struct stream_pace *pace, uint64_t now);

/* Whether gaps can be judged by what is in force. */
bool stream_pace_is_decided(const struct stream_pace *pace);

/* What is in force, in the form of a clock. Its period is 0 if there is none. */
struct clock stream_pace_now(const struct stream_pace *pace);

void stream_pace_free(struct stream_pace *pace);

#endif
