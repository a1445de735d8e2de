/* Time on the CPU: slow_code, overload, busy_wait. */
#ifndef DIAGNOSE_COMPUTING_H
#define DIAGNOSE_COMPUTING_H

#include "diagnose/problem.h"

bool explain_computing(struct problem *problem, const struct stall *stall);

#endif
