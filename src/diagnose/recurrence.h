/* A glitch that comes at a steady interval points to a timer, somewhere. */
#ifndef DIAGNOSE_RECURRENCE_H
#define DIAGNOSE_RECURRENCE_H

#include "diagnose/problem.h"

/* Adds the interval to the problem, if it has one. CALLS are its glitches, by their start. */
void note_recurrence(struct problem *problem, const struct call *const *calls, size_t count,
		     struct texts *texts);

#endif
