/* One stage as a running process. SIGPIPE and SIGTTOU must be blocked in every thread. */
#ifndef LAUNCH_CHILD_H
#define LAUNCH_CHILD_H

#include "launch/spawn.h"
#include "launch/terminal.h"
#include "launch/watchdog.h"

/* It must not move once prepared. */
struct child {
	struct launch *launch;
	size_t stage;
	struct spawn spawn;
	struct relay relay;
	struct watchdog watchdog;
	struct terminal terminal;
	int exit_fd; /* readable once it has exited */
	bool released;
	bool interrupted; /* Ctrl-C reached its group */
	bool terminated;  /* it was still running when child_cancel sent SIGTERM */
	bool killed;	  /* and its group needed SIGKILL */
	bool output_open; /* something that it left behind still has its output */
	int signal;	  /* the one that ended it, or 0 */
};

/* Forks it and holds it just before exec. 0 or a LAUNCH_ status; call child_free either way. */
int child_prepare(struct child *child, struct launch *launch, size_t stage,
		  struct cbt_error *error);

/* Lets it run. ON_LINE gets its lines if a pattern applies to the stage. */
int child_release(struct child *child, line_fn *on_line, void *context, struct cbt_error *error);

/* Call when watchdog.listener is readable. */
void child_follow_terminal(struct child *child);

/* If it has exited, records the stage's status and sets `interrupted`. */
void child_reap(struct child *child);

/*
 * Sends SIGTERM to its group, and SIGKILL after the grace period or once HURRY_FD is readable.
 * Fails if a signal is refused, and the child may then still run.
 */
int child_cancel(struct child *child, int hurry_fd, struct cbt_error *error);

/*
 * Drains the output and records the stage's status, which stays -1 if it still runs. Fails if the
 * program could not be run.
 */
int child_finish(struct child *child, int cancel_fd, struct cbt_error *error);

void child_free(struct child *child);

#endif
