/* Time on the CPU: slow_code. */
#ifndef DIAGNOSE_COMPUTING_H
#define DIAGNOSE_COMPUTING_H

#include "diagnose/problem.h"

bool explain_computing(struct problem *problem, const struct stall *stall);

/* The callback in the call that was slow; in an overload, the one with most of its time. */
void blame_slow_callback(struct problem *problem, const struct stall *stall, bool overloaded);

#endif
