#ifndef COLLECT_OVERHEAD_H
#define COLLECT_OVERHEAD_H

#include "collect/builder.h"

/* What tracing adds to a call of each node: what it did, times what each thing costs. */
void build_overhead(struct builder *builder);

#endif
