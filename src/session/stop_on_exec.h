/*
 * BPF stops a launched process when it maps code, so that the probes are there before that code
 * runs. We resume it; if we die first, a small watchdog process does.
 */
#ifndef SESSION_STOP_ON_EXEC_H
#define SESSION_STOP_ON_EXEC_H

#include "abi/records.h"
#include "base/vec.h"
#include "kernel/load.h"

#include <stdint.h>
#include <sys/types.h>

struct stopped_thread {
	pid_t pid, tid;
	uint32_t slot;
	uint64_t since;
	bool awaited, ready, resumed;
};

/* A zeroed one stops nothing. */
struct stopper {
	struct kernel *kernel;
	VEC(struct stopped_thread) threads;
	pid_t watchdog;
	int watchdog_fd;
};

int stopper_begin(struct stopper *stopper, struct kernel *kernel, struct cbt_error *error);

/* For a record that stopped its process. */
void stopper_remember(struct stopper *stopper, const struct record_header *record);
/* Once the records have been acted on. */
void stopper_resume(struct stopper *stopper);

/* After BPF has been told to stop no more, and its last records have been read. */
void stopper_end(struct stopper *stopper);

#endif
