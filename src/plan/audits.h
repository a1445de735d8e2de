/* The probes of --audit alloc and locks. */
#ifndef PLAN_AUDITS_H
#define PLAN_AUDITS_H

#include "plan/plan.h"

void audits_add_module(struct plan *plan, struct module *module);

#endif
