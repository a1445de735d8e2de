/*
 * A stream that slows down looks like a run of gaps. They are counted only once its rhythm has come
 * back or settled, so that no count ever has to be taken back.
 */
#ifndef COLLECT_HELD_GAPS_H
#define COLLECT_HELD_GAPS_H

#include "collect/results.h"

/* What has become known since BPF judged them. */
struct gap_ruling {
	uint64_t longest_silence; /* that is no gap */
	bool was_paused;
	bool resumes_by_wake; /* see struct clock */
};

/* Those of one stream. Starts zeroed, but for the node. */
struct held_gaps {
	uint32_t node;
	struct gap_ruling ruling;

	uint64_t count, first_at;
	uint64_t counted_until;	  /* later records are of gaps that are not in the count yet */
	uint64_t period, limit;	  /* by which BPF judged them */
	struct cbt_hist silences; /* the intervals over that limit */
	call_list records;
};

/* These return false when out of memory. STATS were judged by PERIOD. */
bool held_gaps_add(struct held_gaps *held, const struct stream_stats *stats,
		   const struct cbt_hist *intervals, uint64_t period);
bool held_gaps_add_record(struct held_gaps *held, const struct kept_call *record);

/* Adds the gaps that stand to the results, and forgets the others. */
void held_gaps_release(struct held_gaps *held, struct results *results);

/* Releases them if waiting longer would decide nothing. Returns whether any are left. */
bool held_gaps_expire(struct held_gaps *held, struct results *results, uint64_t now);

void held_gaps_free(struct held_gaps *held);

#endif
