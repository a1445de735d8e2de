#include "format/load.h"

#include "format/input.h"
#include "format/plain_locale.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int format_fail_tree(bool too_many, struct cbt_error *error)
{
	if (too_many)
		return fail(error, "it has more callbacks than the limit of %d; split it",
			    TREE_MAX_NODES);
	return fail(error, "its tree is deeper than the limit of %d levels; remove the deepest",
		    TREE_MAX_DEPTH);
}

static int read_by_content(struct cbt_snapshot *snapshot, struct input *input,
			   struct cbt_error *error)
{
	if (!input->head_size)
		return fail(error, "it is empty; check that the run that wrote it ended well");
	for (size_t i = 0; i < format_count; i++)
		if (formats[i].detect && formats[i].detect(input->head))
			return formats[i].read(snapshot, input->file, error);
	return fail(error,
		    "it is not a cbtrace capture or JSON report, OBS's profiler CSV or folded "
		    "stacks; record a capture with -o FILE.cbt");
}

int load_descriptor(struct cbt_snapshot *snapshot, int fd, struct cbt_error *error)
{
	locale_t previous = plain_locale_enter();
	struct input *input = input_open(fd);
	int result =
		input && previous ? read_by_content(snapshot, input, error) : fail_memory(error);

	/* A reader sees a broken stream only as an early end. */
	if (input && input->fault.status)
		result = fail(error, "%s", input->fault.message);
	if (snapshot->out_of_memory)
		result = fail_memory(error);
	if (input)
		input_close(input);
	plain_locale_leave(previous);
	return result;
}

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
