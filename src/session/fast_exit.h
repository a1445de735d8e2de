/*
 * --exit=auto. The kernel single-steps a probed ret, which is slow; so a hot function's exit moves
 * to its callers, once all of them are known and can be probed cheaply.
 */
#ifndef SESSION_FAST_EXIT_H
#define SESSION_FAST_EXIT_H

#include "session/return_sites.h"

struct exit_state {
	enum {
		EXIT_SLOW,
		EXIT_LEARNING,
		EXIT_MOVING,
		EXIT_FAST,
		EXIT_STAYS_SLOW
	} stage;
	bool learns_callers;
	unsigned ticks, moves;
	uint64_t calls, idle_hits; /* calls: since the last tick */
};

/* Starts zeroed, but for the first three. */
struct fast_exits {
	const struct services *services;
	struct uprobes *uprobes;
	struct return_sites *return_sites;

	struct exit_state callbacks[MAX_CALLBACKS];
};

void fast_exit_rule_out(struct fast_exits *exits, int callback);
void fast_exit_count_calls(struct fast_exits *exits, int callback, uint64_t calls);
void fast_exit_tick(struct fast_exits *exits);

/* A callback was called from a place that is not probed. TARGET's mappings are up to date. */
void fast_exit_add_caller(struct fast_exits *exits, const struct target *target,
			  const struct caller_record *record);

/* Brings the ret probes back, for a new process whose callers are not among those probed. */
void fast_exit_undo_all(struct fast_exits *exits);

#endif
