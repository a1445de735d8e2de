/* Rendering, saving, loading and combining snapshots. None of it needs privilege. */
#ifndef CBTRACE_REPORT_H
#define CBTRACE_REPORT_H

#include <cbtrace/error.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cbt_node;
struct cbt_snapshot;

/* Wherever a function takes these as const, NULL means the defaults: plain text. */
struct cbt_render_options;

struct cbt_render_options *cbt_render_options_new(void);
void cbt_render_options_free(struct cbt_render_options *options);

/*
 * Sets an option as the command line spells it, without the dashes: "format" (-f), "hist" and
 * "linear"; "owner", which is "UID:GID" for the files that cbt_snapshot_save creates; and, with a
 * NULL value, "colour" and "one-line" (JSON). Text sections and histograms add up over calls.
 * Without either, "length" chooses among "full" text, a "screen" of 40 lines, and a "line" or two.
 */
int cbt_render_options_set(struct cbt_render_options *options, const char *name, const char *value,
			   struct cbt_error *error);

enum cbt_output_kind {
	CBT_OUTPUT_TEXT,    /* for people */
	CBT_OUTPUT_MACHINE, /* text that nothing else may be mixed into */
	CBT_OUTPUT_BINARY,  /* the same, and not for a terminal */
};
enum cbt_output_kind cbt_render_output_kind(const struct cbt_render_options *options);

/* The name of the chosen format as -f spells it, or "text". */
const char *cbt_render_format(const struct cbt_render_options *options);

/* Writes the report and flushes OUT. */
int cbt_snapshot_render(const struct cbt_snapshot *snapshot,
			const struct cbt_render_options *options, FILE *out,
			struct cbt_error *error);

enum cbt_node_view {
	CBT_VIEW_HISTOGRAM, /* of its durations */
	CBT_VIEW_STACKS,    /* its costliest findings and those beneath it */
	CBT_VIEW_MISSES, /* its calls in flight, and its late calls explained, the latest first */
};

/* Writes one view of a callback as plain text. It is for people: the wording may change. */
int cbt_node_render(const struct cbt_snapshot *snapshot, const struct cbt_node *node,
		    enum cbt_node_view view, FILE *out, struct cbt_error *error);

/* Checks, leaving nothing behind, that cbt_snapshot_save knows PATH's format and can write it. */
int cbt_check_output(const char *path, struct cbt_error *error);

/*
 * Writes the format that PATH's extension names, atomically: on failure the old file is whole.
 * A device or FIFO, such as /dev/stdout, is written in place, and without an extension gets the
 * format of OPTIONS. Otherwise only "hist", "linear" and "owner" matter.
 */
int cbt_snapshot_save(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		      const char *path, struct cbt_error *error);

/*
 * Reads a capture, a JSON report, OBS's profiler CSV or folded stacks, gzipped or not, telling
 * them by content. It reads OBS's log too, which has no counts and renders only as text.
 * "-" is standard input. SAMPLE_PERIOD_NS is the time that a weight of 1 stands
 * for in folded stacks, or 0 if unknown. Free the result with cbt_snapshot_free.
 */
struct cbt_snapshot *cbt_snapshot_load(const char *path, uint64_t sample_period_ns,
				       struct cbt_error *error);

/* An empty snapshot of a process that is not running: its reports say that NAME is down. */
struct cbt_snapshot *cbt_snapshot_of_absent(const char *name, struct cbt_error *error);

/* Adds FROM to INTO, matching callbacks by name. After a failure INTO can only be freed. */
int cbt_snapshot_merge(struct cbt_snapshot *into, const struct cbt_snapshot *from,
		       struct cbt_error *error);

/* Keeps the roots whose name matches one of GLOBS. Fails, changing nothing, if none does. */
int cbt_snapshot_filter(struct cbt_snapshot *snapshot, const char *const *globs, size_t count,
			struct cbt_error *error);

/* Writes, as text, what changed between two runs. */
int cbt_snapshot_diff(const struct cbt_snapshot *before, const struct cbt_snapshot *after,
		      const struct cbt_render_options *options, FILE *out, struct cbt_error *error);

/*
 * Names frames from debug files found by build id: in DEBUG_DIRS, in the system's, and if asked
 * through debuginfod. Returns how many modules gained names.
 */
int cbt_snapshot_name_frames(struct cbt_snapshot *snapshot, const char *const *debug_dirs,
			     size_t count, bool debuginfod, struct cbt_error *error);

/*
 * Records stage INDEX of a launch, replacing what it held; stages are added in order from 0.
 * STATUS is as a shell gives it, or -1 for a command that has not ended.
 */
int cbt_snapshot_set_stage(struct cbt_snapshot *snapshot, size_t index, const char *command,
			   int status, struct cbt_error *error);

/* Records a value that was scraped from the output of stage INDEX. */
int cbt_snapshot_set_value(struct cbt_snapshot *snapshot, size_t index, const char *key,
			   const char *value, struct cbt_error *error);

#ifdef __cplusplus
}
#endif
#endif
