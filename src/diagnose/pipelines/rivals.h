/* Who had the core while a stage, or a thread that works for it, waited for one. */
#ifndef DIAGNOSE_PIPELINES_RIVALS_H
#define DIAGNOSE_PIPELINES_RIVALS_H

#include "model/snapshot.h"

/* Of the slowest calls that were kept of the stage's thread. */
struct rivals {
	size_t own, foreign; /* those held up by its own process's threads, and by others */
	const char *name;    /* of the other that held up most; or NULL */
};

struct rivals rivals_of_stage(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline,
			      const struct pipeline_stage *stage);

/* Whether the machine has the cores for all that the process would do at the stream's rate. */
bool process_would_fit(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline);

#endif
