/* Late calls, gaps and stuck calls, gathered into problems. */
#ifndef DIAGNOSE_GLITCHES_H
#define DIAGNOSE_GLITCHES_H

#include "diagnose/families.h"

/*
 * Fills PROBLEMS, the one that explains most first, and CALLS, which has room for each of the
 * snapshot's late calls.
 */
void find_problems(const struct inquiry *inquiry, problem_list *problems,
		   struct call_verdict *calls);

#endif
