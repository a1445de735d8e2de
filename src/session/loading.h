/* Which programs a trace needs, and loading them. */
#ifndef SESSION_LOADING_H
#define SESSION_LOADING_H

#include "process/process.h"
#include "session/services.h"

struct kernel *load_for(const struct services *services, const struct process *process,
			struct cbt_error *error);

#endif
