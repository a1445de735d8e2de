/* Turning a function into probes. */
#ifndef PLAN_FUNCTIONS_H
#define PLAN_FUNCTIONS_H

#include "plan/state.h"

/*
 * Times the function at CALLBACK's module and address, and returns its index. A function that is
 * timed already keeps its callback, which takes the settings that it lacks.
 */
int functions_add(struct plan *plan, const struct callback *callback, struct cbt_error *error);

/* Likewise for a function that we found at ADDRESS in memory; failing is only a warning. */
void functions_add_found(struct plan *plan, const struct framework *framework,
			 struct code_address function, struct callback settings);

/* The function that starts at ADDRESS in memory; no module if none does. */
struct code_address function_in_memory(const struct process *process, uint64_t address);

/* Its title, or "PREFIX0x1a2b" if it has no symbol. Free it; NULL when out of memory. */
char *function_title(struct code_address function, const char *prefix);

/* Fills in PROBE for the entry of a function, with no callback, name or arguments. */
int probe_at_entry(struct probe *probe, enum probe_role role, struct module *module,
		   uint64_t function, struct cbt_error *error);

/* Points an entry probe's arguments at CALLBACK's key, client and bytes. */
int probe_take_arguments(struct probe *probe, const struct callback *callback,
			 struct cbt_error *error);

#endif
