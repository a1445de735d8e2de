/* What attaching, following and launching share: signals, timers, windows and the last report. */
#ifndef CLI_RECORDING_RECORDING_H
#define CLI_RECORDING_RECORDING_H

#include "cli/output.h"
#include "cli/recording/signals.h"

enum wake {
	WAKE_EXIT,   /* the first descriptor is readable */
	WAKE_OTHER,  /* the second is */
	WAKE_STOP,   /* a stop signal came */
	WAKE_OVER,   /* -d has passed, or nobody is left to report to */
	WAKE_SIGNAL, /* a launch's signal came, and is in `signal` */
};

struct recording {
	struct args *args;
	struct output output;
	struct signals signals;
	struct cbt_trace *trace;
	struct cbt_snapshot *earlier; /* with --follow, the target's past lives */
	uint64_t end_at, window_at, progress_at;
	int signal;
	bool failed;
};

/* Checks the outputs and the gate. 0 or an exit status; call recording_close either way. */
int recording_open(struct recording *recording, struct args *args);
void recording_close(struct recording *recording);

/* Starts tracing, says so, and starts the timers. */
int recording_start(struct recording *recording, pid_t pid, unsigned flags,
		    struct cbt_error *error);

/* Serves windows, progress, SIGUSR1 and SIGUSR2 until something else happens. */
enum wake recording_wait(struct recording *recording, int exit_fd, int other_fd);

/* Rewrites the files with the run so far. */
void recording_save(struct recording *recording);

/* Stops the trace, and returns the whole run; or NULL, having said why. */
struct cbt_snapshot *recording_stop(struct recording *recording);

/* Prints the last window, if windows are being printed, and frees the trace. */
void recording_end_trace(struct recording *recording);

/* The same, but prints RUN if they are not. */
void recording_print_last(struct recording *recording, const struct cbt_snapshot *run);

/* Warns of gaps in RUN, applies the gate, and returns the exit status. */
int recording_conclude(struct recording *recording, const struct cbt_snapshot *run);

#endif
