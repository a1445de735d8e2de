/* Specs that name code: functions, addresses, spans and USDT probes. */
#ifndef PLAN_GOALS_H
#define PLAN_GOALS_H

#include "plan/state.h"

int goal_add_modules(struct plan *plan, struct goal *goal, const struct process *process,
		     const struct modules *fresh, struct cbt_error *error);

/* The one callback of a span or USDT pair, made when either end is first found. */
int goal_span_callback(struct plan *plan, struct goal *goal, struct module *module,
		       struct cbt_error *error);

int usdt_add_module(struct plan *plan, struct goal *goal, struct module *module,
		    struct cbt_error *error);

#endif
