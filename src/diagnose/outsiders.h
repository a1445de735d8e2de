/* Problems that come from outside the program: tracer, stopped. */
#ifndef DIAGNOSE_OUTSIDERS_H
#define DIAGNOSE_OUTSIDERS_H

#include "diagnose/problem.h"

bool explain_outsiders(struct problem *problem, const struct stall *stall);

#endif
