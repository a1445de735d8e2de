/* A pipeline that keeps its rate on the whole can still stall, and be late or drop frames then. */
#ifndef DIAGNOSE_PIPELINES_STALLS_H
#define DIAGNOSE_PIPELINES_STALLS_H

#include "diagnose/families.h"

/* False if it did not. A problem with a count of 0 is only a risk. */
bool explain_pipeline_stall(struct problem *problem, const struct inquiry *inquiry,
			    const struct pipeline *pipeline);

struct problem explain_late_input(const struct inquiry *inquiry, const struct pipeline *pipeline,
				  const struct pipeline_stage *source, bool at_once);

/* False unless it has too few frames for a rate, because a stage took a second over one. */
bool explain_crawl(struct problem *problem, const struct inquiry *inquiry,
		   const struct pipeline *pipeline);

/* Its slowest stretch is explained as a call would be that had one frame's time. */
struct problem explain_slow_stage(const struct inquiry *inquiry, const struct pipeline *pipeline,
				  const struct pipeline_stage *stage);

/* False unless the stream has breaks, and its costliest stage's thread has no time to spare. */
bool explain_breaks(struct problem *problem, const struct inquiry *inquiry,
		    const struct pipeline *pipeline);

/* The program asks a sink for fewer frames than reach that. */
bool explain_slow_taker(struct problem *problem, const struct inquiry *inquiry,
			const struct pipeline *pipeline);

#endif
