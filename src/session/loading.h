/* Which programs a trace needs, and loading them. */
#ifndef SESSION_LOADING_H
#define SESSION_LOADING_H

#include "process/cores.h"
#include "process/process.h"
#include "session/services.h"

/* RETREAT tells of the real-time threads on the caller's cores. */
struct kernel *load_for(const struct services *services, const struct process *process,
			const struct retreat *retreat, struct cbt_error *error);

#endif
