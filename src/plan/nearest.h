/* Suggestions for a name that matched nothing. */
#ifndef PLAN_NEAREST_H
#define PLAN_NEAREST_H

#include "plan/plan.h"

/* Writes "; the nearest are a, b, c", or "": the functions or USDT probes most like NAME. */
void nearest_names(const struct plan *plan, const struct process *process, const struct spec *spec,
		   const char *name, char *text, size_t size);

/* The same among the syscalls. */
void nearest_syscalls(const char *name, char *text, size_t size);

#endif
