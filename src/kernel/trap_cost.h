/* What a uprobe costs around our program, which the program cannot time itself. */
#ifndef KERNEL_TRAP_COST_H
#define KERNEL_TRAP_COST_H

#include "kernel/load.h"

/* Times probes on our own code, and tells the programs. A trap that cannot be timed costs 0. */
void kernel_time_traps(struct kernel *kernel);

#endif
