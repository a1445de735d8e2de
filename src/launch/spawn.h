/* A process made ready to run a stage, and held just before exec. */
#ifndef LAUNCH_SPAWN_H
#define LAUNCH_SPAWN_H

#include "launch/launch.h"

struct spawn {
	pid_t pid; /* also its process group */
	int link;  /* if this closes first, the process exits without running anything */
	const struct launch *launch;
	const char *program;
};

/*
 * Returns 0 once the user, the folder and the program have been found good, or else a LAUNCH_
 * status, with nothing left to release. OUT and ERR become its standard output and error.
 */
int spawn_prepare(struct spawn *spawn, const struct launch *launch, size_t stage, int out, int err,
		  struct cbt_error *error);

void spawn_release(struct spawn *spawn);

/* After the process has exited: true, with the reason, if that was because exec failed. */
bool spawn_failed(struct spawn *spawn, struct cbt_error *error);

/* Ends a process that was never released. */
void spawn_discard(struct spawn *spawn);

/* Whether the stage could start now: 0 or a LAUNCH_ status. */
int spawn_check(const struct launch *launch, size_t stage, struct cbt_error *error);

#endif
