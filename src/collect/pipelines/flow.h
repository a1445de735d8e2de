/* How much of the stream passed a stage or a pipeline, and in what time, by the time stamps. */
#ifndef COLLECT_PIPELINES_FLOW_H
#define COLLECT_PIPELINES_FLOW_H

#include "collect/pipelines/layout.h"

/* When it was active, what it handled, and what it dropped in silence. */
void measure_stage_flow(const struct builder *builder, const struct layout *layout,
			struct known_stage *stage);

/* After its stages. False if it has no link to measure at. */
bool measure_pipeline_flow(struct pipeline *pipeline, const struct layout *layout,
			   const struct known_stage *leader);

#endif
