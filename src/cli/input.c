#include "cli/input.h"

#include "cli/message.h"

static int name_frames(const struct args *args, struct cbt_snapshot *snapshot, const char *path,
		       struct cbt_error *error)
{
	int named = cbt_snapshot_name_frames(snapshot, args->debug_dirs.items,
					     args->debug_dirs.count, args->debuginfod, error);

	if (!named)
		say("warning: no debug file added names to %s; the build ids must match", path);
	return named < 0 ? -1 : 0;
}

struct cbt_snapshot *input_load(const struct args *args, const char *path, struct cbt_error *error)
{
	struct cbt_snapshot *snapshot = cbt_snapshot_load(path, args->sample_period_ns, error);
	bool naming = args->debug_dirs.count || args->debuginfod;

	if (!snapshot)
		return NULL;
	if ((naming && name_frames(args, snapshot, path, error)) ||
	    (args->only.count &&
	     cbt_snapshot_filter(snapshot, args->only.items, args->only.count, error))) {
		cbt_snapshot_free(snapshot);
		return NULL;
	}
	return snapshot;
}
