/* Time asleep, in a call or between two: lock, waiting. */
#ifndef DIAGNOSE_WAITS_H
#define DIAGNOSE_WAITS_H

#include "diagnose/problem.h"

bool explain_waits(struct problem *problem, const struct stall *stall);

/* For a call that waited for a lock. */
const char *advice_on_lock(const struct call *call);

#endif
