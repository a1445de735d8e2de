/* Time that memory took: page_faults. */
#ifndef DIAGNOSE_MEMORY_H
#define DIAGNOSE_MEMORY_H

#include "diagnose/problem.h"

bool explain_memory(struct problem *problem, const struct stall *stall);

#define ADVICE_ON_FAULTS "Allocate and touch the memory beforehand, and lock it (mlockall)."

#endif
