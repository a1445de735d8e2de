/* Whose fault a late cycle was: blame what changed, and not who ran when time was up. */
#ifndef COLLECT_GRAPHS_BLAME_H
#define COLLECT_GRAPHS_BLAME_H

#include "collect/graphs/cycles.h"

/* Counts the xrun, and keeps it if it is among the worst. LAST is the run that ended last. */
void blame_xrun(const struct cycles *cycles, const struct cycle *cycle, const struct run *last,
		uint64_t deadline);

/* Of the chain's first thread: it waited behind its own process, or for lack of a priority. */
bool wait_for_core_is_own_fault(const struct raw_chain *chain);

#endif
