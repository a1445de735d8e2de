/* Suggestions for a name that matched nothing. */
#ifndef PLAN_NEAREST_H
#define PLAN_NEAREST_H

#include "plan/options.h"
#include "target/process.h"

/* Writes "a, b, c": the functions or USDT probes of SPEC's modules most like NAME; maybe "". */
void nearest_names(const struct process *process, const struct spec *spec, const char *name,
		   char *text, size_t size);

#endif
