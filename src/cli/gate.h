/* --fail-on, for `check` and for live traces. */
#ifndef CLI_GATE_H
#define CLI_GATE_H

#include "cli/output.h"

/* Builds args->gate if there are rules, and sets what a trace needs for it. 0 or an exit status. */
int gate_prepare(struct args *args);

/* Prints the outcome, if there is a gate. 0, STATUS_GATE or STATUS_ERROR. */
int gate_apply(struct output *output, const struct cbt_snapshot *snapshot);

#endif
