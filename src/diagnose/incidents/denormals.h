/* The same code ran slower on denormal numbers. */
#ifndef DIAGNOSE_INCIDENTS_DENORMALS_H
#define DIAGNOSE_INCIDENTS_DENORMALS_H

#include "diagnose/problem.h"

/* Turns a slow_code or overload problem, whose blame stays, into that where it is likely. */
void suspect_denormals(struct problem *problem, const struct stall *stall);

#endif
