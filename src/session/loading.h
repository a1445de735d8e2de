/* Which programs a trace needs, and loading them. */
#ifndef SESSION_LOADING_H
#define SESSION_LOADING_H

#include "process/process.h"
#include "session/services.h"

/* For a load that had to share its core with a pinned real-time thread. */
void admit_held_core(const struct services *services);

struct kernel *load_for(const struct services *services, const struct process *process,
			struct cbt_error *error);

#endif
