#ifndef MODEL_MERGE_NODES_H
#define MODEL_MERGE_NODES_H

#include "base/error.h"
#include "model/snapshot.h"

/*
 * Adds the nodes of FROM, whose run is laid after that of INTO. NEW_IDS, one for each of them,
 * gets their ids in INTO.
 */
int merge_nodes(struct cbt_snapshot *into, const struct cbt_snapshot *from, int *new_ids,
		struct cbt_error *error);

#endif
