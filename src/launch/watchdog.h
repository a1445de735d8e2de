/*
 * Two small processes that stand beside a command.
 *
 * The watchdog holds its output open, and takes over passing it on when cbtrace is gone: a broken
 * pipe would kill the command. The watchdog's child, the listener, sits in the command's process
 * group. It tells cbtrace of the signals that the terminal sends there, and it keeps the group
 * from being orphaned, which would hang up a command that the tracer had stopped as cbtrace died.
 */
#ifndef LAUNCH_WATCHDOG_H
#define LAUNCH_WATCHDOG_H

#include "launch/launch.h"
#include "launch/relay.h"

struct watchdog {
	pid_t pid;
	int lifeline; /* its closing wakes the watchdog */
	int listener; /* readable when the listener has a signal to tell of */
};

int watchdog_start(struct watchdog *watchdog, pid_t group, struct relay *relay,
		   const struct launch *launch, struct cbt_error *error);

/* The next signal that the listener saw, or 0 once it has gone. */
int watchdog_read_signal(struct watchdog *watchdog);

/* Whether a Ctrl-C is among the signals not yet read. The listener stays. */
bool watchdog_saw_interrupt(struct watchdog *watchdog);

/* Takes the listener out of the group. True if it had an interrupt still to tell of. */
bool watchdog_dismiss_listener(struct watchdog *watchdog);

/* With OUTPUT_OPEN the watchdog lives on, for whoever still writes. */
void watchdog_stop(struct watchdog *watchdog, bool output_open);

#endif
