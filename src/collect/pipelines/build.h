/* The pipelines of a snapshot. */
#ifndef COLLECT_PIPELINES_BUILD_H
#define COLLECT_PIPELINES_BUILD_H

#include "collect/builder.h"

/* After its tree, threads and activity. */
void build_pipelines(struct builder *builder);

#endif
