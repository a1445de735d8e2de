/* Two runs side by side, matched by names. Index 0 is the old run, 1 the new. */
#ifndef MODEL_DIFF_H
#define MODEL_DIFF_H

#include "model/diff_graphs.h"

struct node_pair {
	const struct node *first[2]; /* NULL in a run that lacks it */
	struct node sum[2];	     /* the counts of all nodes with this path */
};

struct finding_pair {
	const struct finding *first[2];
	uint64_t count[2];
	double per_call[2];
};

/* A zeroed one is empty. */
struct diff {
	struct table nodes;    /* of struct node_pair */
	struct table findings; /* of struct finding_pair; only of kinds that both runs audited */
	struct table graphs;   /* of struct graph_pair */
};

/* False when out of memory; free it either way. */
bool diff_build(struct diff *diff, const struct cbt_snapshot *const runs[2]);
void diff_free(struct diff *diff);

#endif
