/* Choosing the threads whose cycles are timed. */
#ifndef PLAN_CYCLES_H
#define PLAN_CYCLES_H

#include "plan/state.h"

void cycles_choose(struct plan *plan, const struct process *process, const struct watch *watch);

#endif
