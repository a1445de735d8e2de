/* The threads' activity in a snapshot. */
#ifndef COLLECT_BUILD_ACTIVITY_H
#define COLLECT_BUILD_ACTIVITY_H

#include "collect/builder.h"

void build_activity(struct builder *builder);

#endif
