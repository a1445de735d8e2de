/* Changes that reach every part of a snapshot. */
#ifndef MODEL_REWRITE_H
#define MODEL_REWRITE_H

#include "model/snapshot.h"

/* Adds a node, taking over the contents of FROM, whose strings must be this snapshot's. */
void snapshot_adopt_node(struct cbt_snapshot *snapshot, int parent, struct node *from);

/*
 * Maps each id that refers to a node. What needs a node and is left with NO_NODE is removed;
 * returns how many findings, samples and calls that was.
 */
typedef int node_map_fn(int id, void *context);
size_t snapshot_renumber(struct cbt_snapshot *snapshot, node_map_fn *map, void *context);

/* Replaces each stack that is not NULL. */
typedef const struct stack *stack_map_fn(const struct stack *stack, void *context);
void snapshot_map_stacks(struct cbt_snapshot *snapshot, stack_map_fn *map, void *context);

#endif
