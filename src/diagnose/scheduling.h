/* Time ready but not running: no_realtime, preempted. */
#ifndef DIAGNOSE_SCHEDULING_H
#define DIAGNOSE_SCHEDULING_H

#include "diagnose/problem.h"

bool explain_scheduling(struct problem *problem, const struct stall *stall);

/* Of the stall's thread, which must be known. OUTCOME ends the summary. */
void explain_no_realtime(struct problem *problem, const struct stall *stall, const char *outcome);

#endif
