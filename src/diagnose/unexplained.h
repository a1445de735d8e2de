/* What no other family accounts for. */
#ifndef DIAGNOSE_UNEXPLAINED_H
#define DIAGNOSE_UNEXPLAINED_H

#include "diagnose/problem.h"

bool explain_unexplained(struct problem *problem, const struct stall *stall);

#endif
