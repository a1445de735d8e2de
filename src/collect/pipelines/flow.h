/* What the frames that passed a stage say of it: its drops, its active time and its waits. */
#ifndef COLLECT_PIPELINES_FLOW_H
#define COLLECT_PIPELINES_FLOW_H

#include "collect/pipelines/layout.h"

void measure_stage_flow(const struct builder *builder, const struct layout *layout,
			struct known_stage *stage);

#endif
