/* A trace takes its signals through descriptors, so that none interrupts a report. */
#ifndef CLI_RECORDING_SIGNALS_H
#define CLI_RECORDING_SIGNALS_H

#include <stdbool.h>

struct signals {
	int stop;    /* SIGINT, SIGTERM, SIGHUP */
	int request; /* SIGUSR1, SIGUSR2; in a launch, SIGTSTP and SIGWINCH too */
};

/* Blocks them. Call before any thread starts. False with errno on failure. */
bool signals_open(struct signals *signals, bool launching);
void signals_close(struct signals *signals);

/* The next signal on one of the descriptors, or 0. */
int signals_take(int fd);

/*
 * Between these, a stop signal ends the process at once with STATUS, or 128 plus the signal if
 * that is 0. Start-up can take seconds, and there is nothing to lose yet.
 */
void signals_begin_start_up(int status);
void signals_end_start_up(void);

#endif
