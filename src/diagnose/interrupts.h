/* Time in interrupt handlers: irq. */
#ifndef DIAGNOSE_INTERRUPTS_H
#define DIAGNOSE_INTERRUPTS_H

#include "diagnose/problem.h"

bool explain_interrupts(struct problem *problem, const struct stall *stall);

#endif
