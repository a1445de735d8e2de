/* Finds the clocks that may drive a thread. It only reads memory, and needs no probe. */
#ifndef CLOCKS_FIND_H
#define CLOCKS_FIND_H

#include "clocks/clock.h"
#include "process/process.h"

/* SP is where the thread's stack stands between its calls. Free the result with VEC_FREE. */
struct clock_list clocks_find(const struct process *process, pid_t tid, uint64_t sp);

/* Reads CLOCK from the same place again. False, with CLOCK unchanged, if it is there no longer. */
bool clock_refresh(const struct process *process, struct clock *clock);

#endif
