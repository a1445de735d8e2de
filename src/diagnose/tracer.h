/* Stalls that were our own doing. */
#ifndef DIAGNOSE_TRACER_H
#define DIAGNOSE_TRACER_H

#include "diagnose/problem.h"

/* What we did, as a clause. */
const char *tracer_deed(enum tracer_cause_kind cause);

bool explain_tracer(struct problem *problem, const struct stall *stall);

#endif
