/* Loading from a path or from standard input. */
#include "format/io/load.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int load_path(struct cbt_snapshot *snapshot, const char *path, struct cbt_error *error)
{
	int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
					: fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? fail(error, "%m") : load_descriptor(snapshot, fd, error);
}

struct cbt_snapshot *cbt_snapshot_load(const char *path, uint64_t sample_period_ns,
				       struct cbt_error *error)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	struct cbt_error cause;

	if (snapshot ? load_path(snapshot, path, &cause) : fail_memory(&cause)) {
		fail(error, "cannot read %s: %s", strcmp(path, "-") != 0 ? path : "standard input",
		     cause.message);
		cbt_snapshot_free(snapshot);
		return NULL;
	}
	if (snapshot && snapshot->origin == ORIGIN_FOLDED && sample_period_ns)
		snapshot->sample_period_ns = sample_period_ns;
	return snapshot;
}
