/* The core itself was away: steal, idle_exit. */
#ifndef DIAGNOSE_INCIDENTS_MACHINE_H
#define DIAGNOSE_INCIDENTS_MACHINE_H

#include "diagnose/problem.h"

bool explain_machine(struct problem *problem, const struct stall *stall);

/* Whether it is of these kinds, which no program can help. */
bool problem_is_the_machines(const struct problem *problem);

#endif
