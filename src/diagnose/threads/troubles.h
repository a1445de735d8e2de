/* The threads in trouble that no late call shows. */
#ifndef DIAGNOSE_THREADS_TROUBLES_H
#define DIAGNOSE_THREADS_TROUBLES_H

#include "diagnose/families.h"

struct verdict;

enum gravity {
	GRAVITY_NONE,
	GRAVITY_RISK,
	GRAVITY_PROBLEM
};

/* Adds to the verdict's problems, risks and doubts, once those of the calls are in. */
void find_thread_troubles(const struct inquiry *inquiry, struct verdict *verdict);

#endif
