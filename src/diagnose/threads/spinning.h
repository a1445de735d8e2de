/* A call that stayed on its core until another thread was done: busy_wait. */
#ifndef DIAGNOSE_THREADS_SPINNING_H
#define DIAGNOSE_THREADS_SPINNING_H

#include "diagnose/problem.h"

bool explain_spinning(struct problem *problem, const struct stall *stall);

#endif
