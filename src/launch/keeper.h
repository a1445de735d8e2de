/*
 * Two small processes that stand beside a command.
 *
 * The keeper holds its output open, and takes over passing it on when cbtrace is gone: a broken
 * pipe would kill the command. The keeper's child, the sentinel, sits in the command's process
 * group. It tells cbtrace of the signals that the terminal sends there, and it keeps the group
 * from being orphaned, which would hang up a command that the tracer was holding as cbtrace died.
 */
#ifndef LAUNCH_KEEPER_H
#define LAUNCH_KEEPER_H

#include "launch/relay.h"
#include "launch/user.h"

struct keeper {
	pid_t pid;
	int lifeline; /* its closing wakes the keeper */
	int sentinel; /* readable when the sentinel has a signal to tell of */
};

/* USER may be NULL. */
int keeper_start(struct keeper *keeper, pid_t group, struct relay *relay, const struct user *user,
		 struct cbt_error *error);

/* The next signal that the sentinel saw, or 0 once it has gone. */
int keeper_read_signal(struct keeper *keeper);

/* Whether a Ctrl-C is among the signals not yet read. The sentinel stays. */
bool keeper_saw_interrupt(struct keeper *keeper);

/* Takes the sentinel out of the group. True if it had an interrupt still to tell of. */
bool keeper_dismiss_sentinel(struct keeper *keeper);

/* With OUTPUT_OPEN the keeper lives on, for whoever still writes. */
void keeper_stop(struct keeper *keeper, bool output_open);

#endif
