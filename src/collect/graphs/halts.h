/* A server that stands still and does not go on, so that no late cycle tells of it. */
#ifndef COLLECT_GRAPHS_HALTS_H
#define COLLECT_GRAPHS_HALTS_H

#include "collect/graphs/underruns.h"

/*
 * The server was seen to stand still during HALT, and no more will be seen of it. Counts a glitch
 * in each of its graphs that ran until then.
 */
void books_count_halt(struct books *books, int pid, struct interval halt);

#endif
