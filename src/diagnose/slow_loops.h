/* A loop whose calls are each on time, but come less often than its given period asks. */
#ifndef DIAGNOSE_SLOW_LOOPS_H
#define DIAGNOSE_SLOW_LOOPS_H

#include "diagnose/families.h"

void find_slow_loops(const struct inquiry *inquiry, problem_list *problems);

#endif
