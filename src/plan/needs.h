/* What a plan may ever ask of the kernel, known from the options alone. */
#ifndef PLAN_NEEDS_H
#define PLAN_NEEDS_H

#include "plan/plan.h"

struct plan_needs {
	unsigned roles; /* a bit for each enum probe_role */
	bool arguments; /* some probe may read them */
	bool plugins;	/* their instances may be timed */
	bool stages;	/* likewise */
	bool waits, threads, syscalls;
};

/* For the specs and audits. Frameworks add theirs: see discovery_needs. */
struct plan_needs plan_needs(const struct plan *plan);

void needs_add_role(struct plan_needs *needs, enum probe_role role);

#endif
