/* Tracing a process. A trace runs a thread of its own; its functions may be called from any. */
#ifndef CBTRACE_TRACE_H
#define CBTRACE_TRACE_H

#include <cbtrace/error.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cbt_options;
struct cbt_snapshot;
struct cbt_trace;

struct cbt_options *cbt_options_new(void);
void cbt_options_free(struct cbt_options *options);

/*
 * Sets an option as the command line spells it, without the dashes: "callback" (-c), "period",
 * "deadline", "key", "client", "bytes", "preset", "audit", "sample", "skip", "mark-on", "forbid",
 * "exit", "keep-late", "debug-dir"; and, with a NULL value, "passive", "whole-thread", "events" and
 * "debuginfod". "period" to "bytes" apply to the callback set before them.
 */
int cbt_options_set(struct cbt_options *options, const char *name, const char *value,
		    struct cbt_error *error);

enum cbt_notice_kind {
	CBT_NOTICE_INFO,    /* what was chosen or followed */
	CBT_NOTICE_WARNING, /* also kept in snapshots */
	CBT_NOTICE_EVENT,   /* with "events": a finding and its stack, on several lines */
};

/*
 * Gets printable text with no final newline, on any thread, but one at a time. It must not call
 * into the trace, and a launched command may have to wait for as long as it blocks.
 */
typedef void cbt_notice_fn(void *context, enum cbt_notice_kind kind, const char *text);
void cbt_options_on_notice(struct cbt_options *options, cbt_notice_fn *notice, void *context);

/* Reads "10ms", "1.5s" or "256/48000". */
int cbt_parse_time(const char *text, uint64_t *ns, struct cbt_error *error);

/* The one process with this id or name; -1 if there is none, or several. */
pid_t cbt_find_process(const char *pid_or_name, struct cbt_error *error);

enum cbt_start_flag {
	/* The process is the caller's child, waiting to exec: follow it and its descendants. */
	CBT_START_LAUNCHED = 1,
	/* Measure nothing until cbt_trace_resume. */
	CBT_START_PAUSED = 2,
	/* The snapshots will decide a gate: take no short cut that could leave a call unaudited. */
	CBT_START_STRICT = 4,
	/*
	 * Watch the graph of every audio server, and ignore the pid. Each member is traced as well,
	 * unless "audit" is "none" and no callback, preset, mark or sampling is asked for.
	 */
	CBT_START_WHOLE_MACHINE = 8,
};

/* Returns once every probe is live. OPTIONS may be freed afterwards. */
struct cbt_trace *cbt_trace_start(const struct cbt_options *options, pid_t pid, unsigned flags,
				  struct cbt_error *error);

/* One printable line that says what is being traced, valid until the trace is freed. */
const char *cbt_trace_description(const struct cbt_trace *trace);

/* A descriptor that becomes readable, and stays so, once the target has exited. */
int cbt_trace_exit_fd(const struct cbt_trace *trace);

void cbt_trace_pause(struct cbt_trace *trace);
void cbt_trace_resume(struct cbt_trace *trace);

/* Puts TEXT on the timeline, now. */
void cbt_trace_mark(struct cbt_trace *trace, const char *text);

struct cbt_progress {
	uint64_t elapsed_ns, calls, late, lost;
};

/* The run's totals as of a moment ago; much cheaper than a snapshot. */
void cbt_trace_progress(struct cbt_trace *trace, struct cbt_progress *progress);

/* Everything since the start or the last reset. Free it with cbt_snapshot_free. */
struct cbt_snapshot *cbt_trace_snapshot(struct cbt_trace *trace, struct cbt_error *error);

/* Everything since the previous window. No call falls between two windows. */
struct cbt_snapshot *cbt_trace_window(struct cbt_trace *trace, struct cbt_error *error);

void cbt_trace_reset(struct cbt_trace *trace);

/* Stops measuring and removes the probes. Snapshots can still be taken. */
void cbt_trace_stop(struct cbt_trace *trace);
void cbt_trace_free(struct cbt_trace *trace);

/* Writes what `cbtrace list` prints. GLOB may be NULL. */
int cbt_list(pid_t pid, const char *glob, FILE *out, struct cbt_error *error);

/* The same for a program, a library or a plug-in that is not running. It needs no privilege. */
int cbt_list_file(const char *path, const char *glob, FILE *out, struct cbt_error *error);

/* Writes what `cbtrace doctor` prints; false if this machine cannot trace. */
bool cbt_doctor(FILE *out);

#ifdef __cplusplus
}
#endif
#endif
