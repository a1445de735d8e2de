/* A stream that stands still: in a stage that has not returned, or with its whole process. */
#ifndef DIAGNOSE_PIPELINES_HALTS_H
#define DIAGNOSE_PIPELINES_HALTS_H

#include "diagnose/families.h"

#define ADVICE_ON_INPUT "Look at the sender, the network or the disk that feeds it."

/* The stage of PIPELINE that has held a frame for far too long in CALL; or NULL. */
const struct pipeline_stage *stage_stuck_in(const struct pipeline *pipeline,
					    const struct open_call *call);

/* The stage in which the thread that empties QUEUE is stuck; or NULL. */
const struct pipeline_stage *stage_stuck_behind(const struct cbt_snapshot *snapshot,
						const struct pipeline *pipeline,
						const struct pipeline_stage *queue);

/* False unless the stream has stopped in a stage that has not returned. */
bool explain_pipeline_halt(struct problem *problem, const struct inquiry *inquiry,
			   const struct pipeline *pipeline);

/* False, with PROBLEM unchanged, unless a stop of its process took half of LOST_NS. */
bool explain_pipeline_stop(struct problem *problem, const struct inquiry *inquiry,
			   const struct pipeline *pipeline, uint64_t lost_ns);

#endif
