/* The problems and risks of the servers' graphs. */
#ifndef DIAGNOSE_GRAPHS_XRUNS_H
#define DIAGNOSE_GRAPHS_XRUNS_H

#include "diagnose/families.h"
#include "diagnose/verdict.h"

/* After the problems of the calls, with which they are joined where they tell of the same stalls.
 */
void find_xruns(const struct inquiry *inquiry, struct verdict *verdict);

#endif
