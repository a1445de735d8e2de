/* Counts add up exactly. On the timeline, one run is laid after the other. */
#ifndef MODEL_MERGE_H
#define MODEL_MERGE_H

#include "base/error.h"
#include "model/snapshot.h"

/* As cbt_snapshot_merge. */
int snapshot_merge(struct cbt_snapshot *into, const struct cbt_snapshot *from,
		   struct cbt_error *error);

#endif
