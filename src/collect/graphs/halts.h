/* A member or a server that stands still and has not gone on, so that no wake-up tells why. */
#ifndef COLLECT_GRAPHS_HALTS_H
#define COLLECT_GRAPHS_HALTS_H

#include "collect/graphs/underruns.h"

/* Whether that thread is stopped now. If so, an incident says that it was so for all of TIME. */
bool books_look_for_stop(struct books *books, int pid, int tid, struct interval time);

/*
 * The server was seen to stand still during HALT, and no more will be seen of it. Counts a glitch
 * in each of its graphs that ran until then.
 */
void books_count_halt(struct books *books, int pid, struct interval halt);

#endif
