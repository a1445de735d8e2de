/* A process that was halted from outside: stopped, killed. */
#ifndef DIAGNOSE_INCIDENTS_SIGNALS_H
#define DIAGNOSE_INCIDENTS_SIGNALS_H

#include "diagnose/problem.h"

bool explain_stop(struct problem *problem, const struct stall *stall);
/* A wait inside a signal handler, which the thread did not choose. */
bool explain_suspension(struct problem *problem, const struct stall *stall);

/* Puts each kill of a process with callbacks first. */
void add_kills(const struct cbt_snapshot *snapshot, struct texts *texts, problem_list *problems);

#endif
