/* A limit on CPU time kept a ready thread waiting: cpu_quota, rt_throttling. */
#ifndef DIAGNOSE_INCIDENTS_THROTTLING_H
#define DIAGNOSE_INCIDENTS_THROTTLING_H

#include "diagnose/problem.h"

bool explain_throttling(struct problem *problem, const struct stall *stall);

#endif
