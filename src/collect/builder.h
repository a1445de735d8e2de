/* A snapshot in the making. */
#ifndef COLLECT_BUILDER_H
#define COLLECT_BUILDER_H

#include "collect/naming.h"
#include "collect/recording.h"

struct builder {
	const struct recording *recording;
	struct namer names;
	struct cbt_snapshot *snapshot;
	int node_ids[MAX_NODES]; /* the snapshot's for each of BPF's, or NO_NODE */
};

static inline const struct stack *builder_stack(struct builder *builder, uint32_t id)
{
	return name_stack(&builder->names, stack_of(&builder->recording->stacks, id));
}

static inline int64_t since_start(const struct builder *builder, uint64_t at)
{
	return (int64_t)(at - builder->recording->measured->began.monotonic);
}

#endif
