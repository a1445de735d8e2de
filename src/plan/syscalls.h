/* The syscall: specs, which need neither a process nor a probe. */
#ifndef PLAN_SYSCALLS_H
#define PLAN_SYSCALLS_H

#include "plan/plan.h"

/* A usage error unless SPEC matches a syscall of this architecture. */
int syscalls_check(const struct spec *spec, struct cbt_error *error);

/* Adds one callback, with the syscall's name, for each syscall that the plan's specs match. */
int syscalls_add(struct plan *plan, struct cbt_error *error);

#endif
