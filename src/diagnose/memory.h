/* Time that memory took: page_faults. */
#ifndef DIAGNOSE_MEMORY_H
#define DIAGNOSE_MEMORY_H

#include "diagnose/problem.h"

bool explain_memory(struct problem *problem, const struct stall *stall);

#define ADVICE_ON_FAULTS "Allocate and touch the memory beforehand, and lock it (mlockall)."

/* Where NODE took most of its page faults, or NULL. */
const struct stack *commonest_fault(const struct cbt_snapshot *snapshot, const struct node *node);

#endif
