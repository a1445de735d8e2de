/* Where one stage's time goes, and what to do about it. */
#ifndef DIAGNOSE_PIPELINES_STAGES_H
#define DIAGNOSE_PIPELINES_STAGES_H

#include "diagnose/families.h"

#define ADVICE_ON_OUTPUT                                                                           \
	"What it writes to takes the stream too slowly: check the network, the receiver or the "   \
	"disk, or lower the bitrate."

/* A problem of PIPELINE that blames STAGE, which may be NULL, and has the stream's evidence. */
struct problem stage_problem(const struct inquiry *inquiry, const struct pipeline *pipeline,
			     const struct pipeline_stage *stage);

/* "x264enc0 needs 96 ms for a frame of 33.3 ms, 96% of it in libx264.so.164." */
struct problem explain_stage_cost(const struct inquiry *inquiry, const struct pipeline *pipeline,
				  const struct pipeline_stage *stage);

/* The syscall that STAGE slept in longest, or NULL. */
const struct finding *longest_wait_of(const struct cbt_snapshot *snapshot,
				      const struct pipeline_stage *stage);

/* A source that sleeps, as between the segments of HLS, has chosen to wait. */
bool waits_by_choice(const struct cbt_snapshot *snapshot, const struct pipeline_stage *source);
const char *advice_on_stage(const struct pipeline *pipeline);
const char *advice_on_output(const struct pipeline_stage *stage); /* which may be NULL */

#endif
