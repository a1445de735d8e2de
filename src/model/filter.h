#ifndef MODEL_FILTER_H
#define MODEL_FILTER_H

#include "base/error.h"
#include "model/snapshot.h"

/* As cbt_snapshot_filter. */
int snapshot_filter(struct cbt_snapshot *snapshot, const char *const *globs, size_t count,
		    struct cbt_error *error);

#endif
