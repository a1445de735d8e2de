/* What attaching, following and launching share: signals, timers, windows and the last report. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "cli/output.h"
#include "cli/signals.h"

enum wake {
	WAKE_EXIT,   /* the first descriptor is readable */
	WAKE_OTHER,  /* the second is */
	WAKE_STOP,   /* a stop signal came */
	WAKE_OVER,   /* -d has passed, or nobody is left to report to */
	WAKE_SIGNAL, /* a launch's signal came, and is in `signal` */
};

struct session {
	struct args *args;
	struct output output;
	struct signals signals;
	struct cbt_trace *trace;
	struct cbt_snapshot *earlier; /* with --follow, the target's past lives */
	uint64_t end_at, window_at, progress_at;
	int signal;
	bool failed;
};

/* Checks the outputs and the gate. 0 or an exit status; call session_close either way. */
int session_open(struct session *session, struct args *args);
void session_close(struct session *session);

/* Starts tracing, says so, and starts the timers. */
int session_start(struct session *session, pid_t pid, unsigned flags, struct cbt_error *error);

/* Serves windows, progress, SIGUSR1 and SIGUSR2 until something else happens. */
enum wake session_wait(struct session *session, int exit_fd, int other_fd);

/* Rewrites the files with the run so far. */
void session_save(struct session *session);

/* Stops the trace, and returns the whole run; or NULL, having said why. */
struct cbt_snapshot *session_stop(struct session *session);

/* Prints the last window, if windows are being printed, and frees the trace. */
void session_end_trace(struct session *session);

/* The same, but prints RUN if they are not. */
void session_print_last(struct session *session, const struct cbt_snapshot *run);

/* Warns of gaps in RUN, applies the gate, and returns the exit status. */
int session_conclude(struct session *session, const struct cbt_snapshot *run);

#endif
