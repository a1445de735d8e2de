/* Did it glitch, and whose fault was it? A pure function of a snapshot; see docs/verdict.md. */
#ifndef DIAGNOSE_VERDICT_H
#define DIAGNOSE_VERDICT_H

#include "diagnose/coverage.h"
#include "diagnose/problem.h"

enum status {
	STATUS_GLITCHED,
	STATUS_AT_RISK,
	STATUS_CLEAN,
	STATUS_UNKNOWN,
	STATUS_COUNT,
};
extern const char *const status_names[STATUS_COUNT];

/* It points into its snapshot. A zeroed one is empty. */
struct verdict {
	enum status status;
	problem_list problems; /* the one that explains most first */
	problem_list risks;
	struct coverage coverage;
	struct call_verdict *calls;	    /* for each of the snapshot's late calls */
	VEC(const char *) glitch_summaries; /* for each glitch, that of its problem or risk */
	struct texts texts;
};

/* False when out of memory; free it either way. */
bool verdict_build(struct verdict *verdict, const struct cbt_snapshot *snapshot);
void verdict_free(struct verdict *verdict);

/* The problem or risk that explains GLITCH, or NULL. */
const struct problem *verdict_explanation_of(const struct verdict *verdict,
					     const struct cbt_snapshot *snapshot,
					     const struct glitch *glitch);

/* Whether it blames the member that lost the time in GLITCH, and not what held that member up. */
bool verdict_blames_culprit(const struct verdict *verdict, const struct cbt_snapshot *snapshot,
			    const struct glitch *glitch);

/* The index among the problems of the one that explains GLITCH; -1 if it is only a risk. */
int verdict_problem_of(const struct verdict *verdict, const struct cbt_snapshot *snapshot,
		       const struct glitch *glitch);

#endif
