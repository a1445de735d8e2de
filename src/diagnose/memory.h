/* Time that memory took: page_faults. */
#ifndef DIAGNOSE_MEMORY_H
#define DIAGNOSE_MEMORY_H

#include "diagnose/problem.h"

bool explain_memory(struct problem *problem, const struct stall *stall);

#define ADVICE_ON_FAULTS "Allocate and touch the memory beforehand, and lock it (mlockall)."
#define ADVICE_ON_MAJOR_FAULTS                                                                     \
	"Memory was read from disk: load it beforehand and lock it (mlockall)."

/* Whether the time that LINK is about went to its own page faults, and not to another's lock. */
bool link_is_in_faults(const struct wait_link *link);

/* Where NODE took most of its page faults, or NULL. */
const struct stack *commonest_fault(const struct cbt_snapshot *snapshot, const struct node *node);

#endif
