/* Where reports go: the -o files and standard output. Failures are said once and remembered. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/args.h"

#include <pthread.h>
#include <stdatomic.h>

struct output {
	const struct args *args;
	int cancel_fd;	   /* once readable, a stalled stdout is given up; or -1 */
	bool to_stdout;	   /* a report goes there */
	bool for_programs; /* it is not text for people, so nothing else may */
	bool repeats;	   /* its format can be printed more than once */
	bool cumulative;   /* and then covers the run so far */
	bool is_short;	   /* a terminal, and nothing in particular was asked for */
	bool printed, stdout_gone, stdout_failed, files_failed;
	uint64_t lost_warned;
	atomic_ullong events_dropped;
	pthread_mutex_t stdout_lock;
};

/* Checks every destination and completes the render options. Returns 0 or an exit status. */
int output_prepare(struct output *output, struct args *args);

/* Under sudo, saved files belong to the user who ran it. */
int output_set_owner(struct cbt_render_options *options, struct cbt_error *error);

void output_save(struct output *output, const struct cbt_snapshot *snapshot);
void output_print(struct output *output, const struct cbt_snapshot *snapshot);
/* The same for each turn of -i, where a short report is a line or two. */
void output_print_interval(struct output *output, const struct cbt_snapshot *snapshot);

/* Text for people: to stdout, or to stderr when stdout carries a format for programs. */
void output_text(struct output *output, const char *text, size_t size);

/* A cbt_notice_fn whose context is an output. */
cbt_notice_fn output_notice;

/* Warns if more has been lost since the last time. */
void output_warn_of_loss(struct output *output, const struct cbt_snapshot *snapshot);
void output_warn_of_silence(const struct cbt_snapshot *snapshot);

/* Saves it, prints it and warns of its losses. Returns output_status. */
int output_report(struct output *output, const struct cbt_snapshot *snapshot);

/* 0 or STATUS_ERROR. */
int output_status(const struct output *output);

#endif
