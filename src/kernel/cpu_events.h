/* The perf events that each CPU needs for itself: page faults, and the sampling clock. */
#ifndef KERNEL_CPU_EVENTS_H
#define KERNEL_CPU_EVENTS_H

#include "kernel/load.h"

struct cpu_events;

/* After the tracepoints, one of which tells of CPUs that come and go. */
struct cpu_events *cpu_events_attach(struct kernel *kernel, unsigned sample_hz,
				     struct cbt_error *error);
void cpu_events_detach(struct cpu_events *events);

/* Gives a CPU that has been offline its events again, and returns its number; -1 if none is left.
 */
int cpu_events_restore_next(struct cpu_events *events);

#endif
