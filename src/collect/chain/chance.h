/* Any thread may end a job just as a poll ends. The one that ends the polls does so each time. */
#ifndef COLLECT_CHAIN_CHANCE_H
#define COLLECT_CHAIN_CHANCE_H

#include "model/snapshot.h"

/* Cuts each inferred link that too few of the calls with that callback and cause have. */
void drop_chance_links(struct call *calls, size_t count);

#endif
