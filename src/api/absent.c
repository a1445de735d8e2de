#include "base/error.h"
#include "model/snapshot.h"

#include <cbtrace/report.h>

struct cbt_snapshot *cbt_snapshot_of_absent(const char *name, struct cbt_error *error)
{
	struct cbt_snapshot *snapshot = snapshot_new();

	if (snapshot) {
		snapshot->comm = snapshot_text(snapshot, name);
		snapshot->target_exited = true;
		if (!snapshot->out_of_memory)
			return snapshot;
	}
	cbt_snapshot_free(snapshot);
	fail_memory(error);
	return NULL;
}
