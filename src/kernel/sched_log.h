/* The log of switches and wake-ups, and the names of the kernel's own code. */
#ifndef KERNEL_SCHED_LOG_H
#define KERNEL_SCHED_LOG_H

#include "abi/sched_log.h"

#include <stdbool.h>

struct kernel;

/* The programs write to it while the caller reads. */
const struct sched_log *kernel_sched_log(const struct kernel *kernel);

/* Fills in the name: "function", "function [module]", or a number for unknown code. */
bool kernel_name_code(struct kernel *kernel, struct kernel_name_request *request);

#endif
