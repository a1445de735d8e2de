/* Time on the CPU: slow_code. */
#ifndef DIAGNOSE_COMPUTING_H
#define DIAGNOSE_COMPUTING_H

#include "diagnose/problem.h"

bool explain_computing(struct problem *problem, const struct stall *stall);

/* The callback in the call that was slow; in an overload, the one with most of its time. */
void blame_slow_callback(struct problem *problem, const struct stall *stall, bool overloaded);

/*
 * A call has too few samples to tell by. So a slow_code problem gets the function, or else the
 * module, with most of the time that all its CALLS took beyond the usual.
 */
void locate_slow_code(struct problem *problem, const struct cbt_snapshot *snapshot,
		      const struct call *const *calls, size_t count, struct texts *texts);

#endif
