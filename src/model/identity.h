/* Numbers that are equal, across snapshots, for what has the same names. A rebuild keeps them. */
#ifndef MODEL_IDENTITY_H
#define MODEL_IDENTITY_H

#include "model/snapshot.h"

/* A zeroed one is empty. */
struct identities {
	struct table table;
	bool out_of_memory; /* the numbers given since are meaningless */
};

/* What a node of a new run stands for in an old one. */
struct partner {
	int root;	      /* for a root of its process's own, the old one's id; or NO_NODE */
	const char *instance; /* the old address that its own is paired with, or just its own */
};

/* One for each node of NEW; NULL when out of memory. Free it. */
struct partner *pair_nodes(const struct cbt_snapshot *old, const struct cbt_snapshot *new);

/* Equal for paired roots, and 0 for a node that needs no pairing. PARTNERS is NULL for OLD. */
int root_tag(const struct cbt_snapshot *snapshot, const struct node *node,
	     const struct partner *partners);

/* One for each node, by its path of names and its root's tag; NULL when out of memory. Free it. */
size_t *node_identities(struct identities *identities, const struct cbt_snapshot *snapshot,
			const struct partner *partners);

/* By kind, name, detail, scope, callback, and the functions from there down to the runtime. */
size_t finding_identity(struct identities *identities, const struct cbt_snapshot *snapshot,
			const struct finding *finding);

#endif
