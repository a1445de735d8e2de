/* Numbers that are equal, across snapshots, for what has the same names. A rebuild keeps them. */
#ifndef MODEL_IDENTITY_H
#define MODEL_IDENTITY_H

#include "model/snapshot.h"

/* A zeroed one is empty. */
struct identities {
	struct table table;
	bool out_of_memory; /* the numbers given since are meaningless */
};

/*
 * For each node of NEW that is a root of its process's own, the id of the root of OLD that stands
 * for the same; otherwise NO_NODE. NULL when out of memory. Free it.
 */
int *pair_roots(const struct cbt_snapshot *old, const struct cbt_snapshot *new);

/* Equal for paired roots, and 0 for a node that needs no pairing. PARTNERS is NULL for OLD. */
int root_tag(const struct cbt_snapshot *snapshot, const struct node *node, const int *partners);

/* One for each node, by its path of names and its root's tag; NULL when out of memory. Free it. */
size_t *node_identities(struct identities *identities, const struct cbt_snapshot *snapshot,
			const int *partners);

/* By kind, name, detail, scope, callback, and the functions from there down to the runtime. */
size_t finding_identity(struct identities *identities, const struct cbt_snapshot *snapshot,
			const struct finding *finding);

#endif
