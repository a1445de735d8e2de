/* OBS's pipeline: its own counters give the frames, and its scopes the times. */
#ifndef COLLECT_PIPELINES_COUNTED_H
#define COLLECT_PIPELINES_COUNTED_H

#include "collect/builder.h"

void build_counted_pipelines(struct builder *builder);

#endif
