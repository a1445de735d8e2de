/* A call that was on the CPU, but in the kernel: its syscalls are at fault, and not its code. */
#ifndef DIAGNOSE_BUSY_SYSCALLS_H
#define DIAGNOSE_BUSY_SYSCALLS_H

#include "diagnose/problem.h"

bool explain_busy_syscalls(struct problem *problem, const struct stall *stall);

#endif
