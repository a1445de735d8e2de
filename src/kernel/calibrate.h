/*
 * What our programs cost on this machine. For a few milliseconds the calling thread poses as a
 * traced one, and times probes, syscalls and faults of its own.
 */
#ifndef KERNEL_CALIBRATE_H
#define KERNEL_CALIBRATE_H

#include "abi/calibration.h"
#include "kernel/load.h"

/* Before anything is attached. */
void calibrate_bare(struct kernel *kernel, struct costs *costs);
/* While measuring. */
void calibrate_traced(struct kernel *kernel, struct costs *costs);

#endif
