/* Each module is searched once, however many processes map it. */
#ifndef PLAN_MODULES_H
#define PLAN_MODULES_H

#include "plan/plan.h"
#include "process/process.h"

struct modules {
	VEC(struct module *) list;
};

/* Adds to FRESH, and to SEEN, the modules of PROCESS that are not in SEEN. */
void modules_find_fresh(struct plan *plan, struct table *seen, const struct process *process,
			struct modules *fresh);

/* Applies the specs to the modules that are new to the plan, and lists those in FRESH. */
int modules_match(struct plan *plan, const struct process *process, struct modules *fresh,
		  struct cbt_error *error);

/* Then adds the audits' probes, drops the symbols that were read, and frees FRESH. */
void modules_finish(struct plan *plan, struct modules *fresh);

/* The address of the function with exactly this symbol, or 0. NAME must outlive the plan. */
uint64_t modules_find_function(struct plan *plan, struct module *module, const char *name);

#endif
