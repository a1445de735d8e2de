/* Time asleep, in a call or between two: lock, waiting. */
#ifndef DIAGNOSE_WAITS_H
#define DIAGNOSE_WAITS_H

#include "diagnose/problem.h"

bool explain_waits(struct problem *problem, const struct stall *stall);

#endif
