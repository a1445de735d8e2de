/* Turning a function into probes. */
#ifndef PLAN_FUNCTIONS_H
#define PLAN_FUNCTIONS_H

#include "binary/unwind.h"
#include "plan/plan.h"

/*
 * Times the function at CALLBACK's module and address, and returns its index. A function that is
 * timed already keeps its callback, which takes the settings that it lacks.
 */
int functions_add(struct plan *plan, const struct callback *callback, struct cbt_error *error);

/* The function that starts at ADDRESS in memory; no module if none does. */
struct code_address function_in_memory(const struct process *process, uint64_t address);

/* Its title, or "PREFIX0x1a2b" if it has no symbol. Free it; NULL when out of memory. */
char *function_title(struct code_address function, const char *prefix);

#endif
