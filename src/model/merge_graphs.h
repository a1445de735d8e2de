/* Adds one run's graphs to another's. */
#ifndef MODEL_MERGE_GRAPHS_H
#define MODEL_MERGE_GRAPHS_H

#include "model/snapshot.h"

/* NEW_NODES has INTO's id for each node of FROM. NEW_GRAPHS gets the same for its graphs. */
void merge_graphs(struct cbt_snapshot *into, const struct cbt_snapshot *from, const int *new_nodes,
		  int *new_graphs);

/* The counts and histograms alone, without a graph's members. False when out of memory. */
bool graph_add_counts(struct graph *into, const struct graph *from);
bool member_add_counts(struct graph_member *into, const struct graph_member *from);

#endif
