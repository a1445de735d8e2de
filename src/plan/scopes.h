/* A library's own profiler: functions that open and close a scope, given its name as a string. */
#ifndef PLAN_SCOPES_H
#define PLAN_SCOPES_H

#include "plan/needs.h"

struct scope_functions {
	const char *start, *end; /* their first argument is the name */
	const char *set_period;	 /* optional; its second argument is in nanoseconds */
	uint64_t (*period_of_name)(const char *name); /* see struct callback */
	const char *(*pacer_of_name)(const char *name);
};

/* Gives LIBRARY one CALLBACK_SCOPE, with all its probes or none. Failing is only a warning. */
bool scopes_add(struct plan *plan, const struct scope_functions *functions, const char *framework,
		struct module *library);

void scopes_add_needs(struct plan_needs *needs);

#endif
