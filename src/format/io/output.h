/* Where a report goes: a file that is replaced whole, or a device or FIFO that is written to. */
#ifndef FORMAT_IO_OUTPUT_H
#define FORMAT_IO_OUTPUT_H

#include "format/io/destination.h"

struct output {
	const char *path; /* as given */
	struct destination destination;
	char temporary[32]; /* in the destination's folder; "" while there is none */
	bool in_place, is_folder;
	FILE *file;
};

/*
 * Finds out what PATH is, and creates nothing. OPTIONS is NULL if the file's owner is not known
 * yet. Call output_close either way.
 */
int output_find(struct output *output, const char *path, const struct cbt_render_options *options,
		struct cbt_error *error);

/* Whether it can be written, without waiting for a FIFO's reader. */
int output_check(struct output *output, struct cbt_error *error);

/* Opens output->file. */
int output_open(struct output *output, const struct cbt_render_options *options,
		struct cbt_error *error);
int output_commit(struct output *output, struct cbt_error *error);

/* Leaves nothing behind that was not committed. */
void output_close(struct output *output);

#endif
