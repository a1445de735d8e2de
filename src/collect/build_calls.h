#ifndef COLLECT_BUILD_CALLS_H
#define COLLECT_BUILD_CALLS_H

#include "collect/builder.h"

/* The flight recorder's calls, explained. After the tree. */
void build_calls(struct builder *builder);

#endif
