/*
 * Catches the SIGSTOP that BPF has sent to one thread, so that it stops that thread alone and no
 * parent hears of it. All calls for one thread must come from one thread, and none of them waits.
 */
#ifndef PROCESS_SEIZE_H
#define PROCESS_SEIZE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum seizure_state {
	SEIZURE_AWAITED, /* it has yet to come to the signal */
	SEIZURE_CAUGHT,
	SEIZURE_MISSED,	 /* the signal took effect first */
	SEIZURE_REFUSED, /* it has another tracer, or we lack the privilege */
	SEIZURE_GONE,
};

struct seizure {
	pid_t pid, tid;
	enum seizure_state state;
	uint64_t since;
};

/* After so long, a signal that has not come was cancelled by somebody's SIGCONT. */
#define SEIZURE_PATIENCE_SECONDS 5

struct seizure seizure_begin(pid_t pid, pid_t tid);

/* Takes note of what the thread has done, and passes other signals on. Call it now and then. */
void seizure_update(struct seizure *seizure);

/* Whether ending it takes a SIGCONT, which ends every other stop of that process too. */
bool seizure_needs_sigcont(const struct seizure *seizure);

/* Lets the thread go on. False if it is too early for that. */
bool seizure_end(struct seizure *seizure);

#endif
