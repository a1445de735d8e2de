/* Numbers that are equal, across snapshots, for what has the same names. A rebuild keeps them. */
#ifndef MODEL_IDENTITY_H
#define MODEL_IDENTITY_H

#include "model/snapshot.h"

/* A zeroed one is empty. */
struct identities {
	struct table table;
	bool out_of_memory; /* the numbers given since are meaningless */
};

/* One for each node, by its path of names; NULL when out of memory. Free it. */
size_t *node_identities(struct identities *identities, const struct cbt_snapshot *snapshot);

/* By kind, name, detail, scope, callback, and the functions from there down to the runtime. */
size_t finding_identity(struct identities *identities, const struct cbt_snapshot *snapshot,
			const struct finding *finding);

#endif
