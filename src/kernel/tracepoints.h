/* The programs that every process of the machine passes: the scheduler's, syscalls and interrupts.
 */
#ifndef KERNEL_TRACEPOINTS_H
#define KERNEL_TRACEPOINTS_H

#include "kernel/load.h"

struct tracepoints;

struct tracepoints *tracepoints_attach(struct kernel *kernel, struct cbt_error *error);
void tracepoints_detach(struct tracepoints *tracepoints);

#endif
