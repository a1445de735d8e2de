/* What the programs share with those who catch and release held threads. */
#ifndef KERNEL_HOLDS_H
#define KERNEL_HOLDS_H

#include "abi/holds.h"
#include "kernel/load.h"

/* Shared memory, which a forked child has too. */
struct holds *kernel_holds(struct kernel *kernel);

/* The one descriptor that kernel_open_bell needs. */
int kernel_bells_fd(const struct kernel *kernel);
/* A descriptor that polls as readable once for each time that CPU's bell is rung; or -1. */
int kernel_open_bell(int bells_fd, int cpu);

#endif
