#ifndef COLLECT_BUILD_TREE_H
#define COLLECT_BUILD_TREE_H

#include "collect/builder.h"

/* Adds the nodes, and fills in node_ids. */
void build_tree(struct builder *builder);

#endif
