/* A thread that hung on a mutex before the trace began never wakes, so no event shows it. */
#ifndef DISCOVER_HANGS_H
#define DISCOVER_HANGS_H

#include "discover/wait_pattern.h"

/* Adds to the plan's hangs those threads that slept on a mutex all through WAITS. */
void hangs_look(struct plan *plan, const struct process *process,
		const struct process_waits *waits);
/* Takes off those that have got their mutex since. */
void hangs_recheck(struct plan *plan, const struct process *process);
/* One of the process's, or NULL. */
const struct hang *hangs_first(const struct plan *plan, const struct process *process);

#endif
