/* The table of formats, and what their writers and readers share. */
#ifndef FORMAT_FORMAT_H
#define FORMAT_FORMAT_H

#include "base/error.h"
#include "model/snapshot.h"

#include <cbtrace/report.h>
#include <stdio.h>
#include <sys/types.h>

enum section {
	SECTION_SUMMARY = 1,
	SECTION_TREE = 2,
	SECTION_QUANTIZE = 4,
	SECTION_SYSCALLS = 8,
	SECTION_LATE = 16,
	SECTION_STATS = 32,
	SECTION_BUG = 64,
	SECTION_ALL = 127,
};

/* How much text there is when no section or histogram was asked for. */
enum text_length {
	LENGTH_FULL,
	LENGTH_SCREEN,
	LENGTH_LINE,
};

/* What --hist names. */
enum shown_hist {
	SHOW_DURATION = 1,
	SHOW_ONCPU = 2,
	SHOW_OFFCPU = 4,
	SHOW_INTERVAL = 8,
	SHOW_WAKEUP = 16,
};

#define LINEAR_MAX_ROWS 1000

/* Zeroed options are the defaults. Writers never get NULL. */
struct cbt_render_options {
	const struct format *format; /* NULL for text */
	unsigned sections;	     /* 0: those that have something to say */
	unsigned hists;		     /* 0: duration, on-CPU and off-CPU */
	struct {
		uint64_t low, high, step; /* nanoseconds; a step of 0 means powers of two */
	} linear;
	enum text_length length;
	bool colour;
	bool one_line; /* JSON */
	bool has_owner;
	uid_t owner;
	gid_t group;
};

/* It need not check OUT for errors, nor flush or compress it: the caller does. */
typedef int format_write_fn(const struct cbt_snapshot *snapshot,
			    const struct cbt_render_options *options, FILE *out,
			    struct cbt_error *error);

/*
 * Fills an empty SNAPSHOT. IN is decompressed, has no byte-order mark and ends at the size limit;
 * the caller reports its faults, checks out_of_memory, and puts the file's name before ERROR.
 */
typedef int format_read_fn(struct cbt_snapshot *snapshot, FILE *in, struct cbt_error *error);

#define FORMAT_HEAD_SIZE 65536

struct format {
	const char *name;      /* for -f; NULL if only an extension chooses it */
	const char *extension; /* the longest that matches wins */
	bool gzipped;
	format_write_fn *write;
	/* HEAD is a string: up to FORMAT_HEAD_SIZE bytes of IN. The first row to accept it reads.
	 */
	bool (*detect)(const char *head);
	format_read_fn *read;
};

extern const struct format formats[];
extern const size_t format_count;

/* NULL if there is none. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

/* Writes, compresses if the format asks for it, flushes, and checks OUT, which errors call NAME. */
int format_write(const struct format *format, const struct cbt_snapshot *snapshot,
		 const struct cbt_render_options *options, FILE *out, const char *name,
		 struct cbt_error *error);

/* Refuses to make WHAT of an OBS log. */
int format_fail_log(const char *what, struct cbt_error *error);

/* For readers: refuses a tree past TREE_MAX_NODES, or else past TREE_MAX_DEPTH. */
int format_fail_tree(bool too_many, struct cbt_error *error);

#endif
