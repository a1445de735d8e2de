/* A pipeline's rate, from the link that shows it best. */
#ifndef COLLECT_PIPELINES_RATE_H
#define COLLECT_PIPELINES_RATE_H

#include "collect/pipelines/layout.h"

/* PIPELINE has its stages already. False if no frame passed between them. */
bool measure_pipeline_rate(struct pipeline *pipeline, const struct layout *layout,
			   const struct known_stage *leader);

#endif
