/* The graphs of two runs side by side. Namesakes in one run are added up. */
#ifndef MODEL_DIFF_GRAPHS_H
#define MODEL_DIFF_GRAPHS_H

#include "model/snapshot.h"

struct member_pair {
	const struct graph_member *first[2]; /* NULL in a run that lacks it */
	struct graph_member sum[2];
};

struct graph_pair {
	const struct graph *first[2];
	struct graph sum[2];  /* without members */
	struct table members; /* of struct member_pair */
};

/* PAIRS, zeroed, gets struct graph_pair. False when out of memory; free it either way. */
bool graph_pairs_build(struct table *pairs, const struct cbt_snapshot *const runs[2]);
void graph_pairs_free(struct table *pairs);

#endif
