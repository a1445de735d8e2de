/* What a run judged, and what it could not have seen. */
#ifndef DIAGNOSE_COVERAGE_H
#define DIAGNOSE_COVERAGE_H

#include "diagnose/problem.h"

struct coverage {
	/* Sums over the nodes. */
	uint64_t calls, judged, late, gaps, by_cause[CAUSE_COUNT];
	size_t roots_without_deadline;
	size_t live_pipelines; /* whose rate was judged */
	bool has_period, has_syscall;

	const struct node *tightest; /* the one with the least headroom; NULL if none was judged */
	struct closest_call closest;
	const struct call *closest_details; /* among the slowest calls, or NULL */

	/* Why a lack of late calls does not clear the process, as a clause; NULL if it does. */
	const char *doubt;
	bool may_hide_glitch; /* the doubt is about lateness itself, not about the clock or audits
			       */
	bool doubts_pace; /* a thread may have slowed the stream, and its inferred period with it */
	const char *left_out; /* the periodic threads that were not timed, or NULL */
	VEC(const char *) unchecked;
};

void coverage_build(struct coverage *coverage, const struct cbt_snapshot *snapshot,
		    struct texts *texts);
void coverage_free(struct coverage *coverage);

/* "At worst audio took 1 ms of a 10 ms period, which leaves 90% headroom." It needs `tightest`. */
struct long_text headroom_sentence(const struct cbt_snapshot *snapshot,
				   const struct coverage *coverage);

#endif
