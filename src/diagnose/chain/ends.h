/* A sleep whose cause is that of a thread further along its chain: any kind, and slow_code. */
#ifndef DIAGNOSE_CHAIN_ENDS_H
#define DIAGNOSE_CHAIN_ENDS_H

#include "diagnose/problem.h"

bool explain_chain_end(struct problem *problem, const struct stall *stall);

#endif
