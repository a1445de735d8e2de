/* A callback that reads its audio from a pipe without waiting is on time when the pipe is empty. */
#ifndef DIAGNOSE_THREADS_INPUTS_H
#define DIAGNOSE_THREADS_INPUTS_H

#include "diagnose/families.h"
#include "diagnose/verdict.h"

void find_empty_inputs(const struct inquiry *inquiry, struct verdict *verdict);

#endif
