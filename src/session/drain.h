/* The traffic between the kernel and the collector: counts go one way, and periods the other. */
#ifndef SESSION_DRAIN_H
#define SESSION_DRAIN_H

#include "session/fast_exit.h"

struct drain {
	const struct services *services;
	struct targets *targets;
	struct fast_exits *fast_exits;
	uint64_t began_at; /* to empty the latest bank */
};

/* For collector_new, with a struct drain as its context. */
extern const struct collector_callbacks drain_callbacks;

void drain_nodes(struct drain *drain);

/* BANK may name copies of stacks, so read the ring between kernel_switch_banks and this. */
void drain_bank(struct drain *drain, uint32_t bank);

void drain_open_calls(struct drain *drain);

#endif
