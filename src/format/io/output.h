/* Where a report goes: a file that is replaced whole, or a device or FIFO that is written to. */
#ifndef FORMAT_IO_OUTPUT_H
#define FORMAT_IO_OUTPUT_H

#include "format/format.h"

#include <limits.h>
#include <sys/stat.h>

struct output {
	const char *path;	 /* as given */
	char resolved[PATH_MAX]; /* with its last part's symbolic links followed */
	char temporary[PATH_MAX + 32];
	bool through_link, exists, in_place;
	struct stat status; /* if it exists */
	FILE *file;
};

/* Finds out what PATH is, and opens nothing. */
int output_find(struct output *output, const char *path, struct cbt_error *error);

/* Whether it can be written, without waiting for a FIFO's reader or leaving anything behind. */
int output_check(struct output *output, struct cbt_error *error);

/* Opens output->file. On success, follow it with output_commit or output_discard. */
int output_open(struct output *output, const struct cbt_render_options *options,
		struct cbt_error *error);
int output_commit(struct output *output, struct cbt_error *error);
void output_discard(struct output *output);

#endif
