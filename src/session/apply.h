/* Translates the plan into BPF's terms. */
#ifndef SESSION_APPLY_H
#define SESSION_APPLY_H

#include "session/fast_exit.h"

/* Starts zeroed, but for the first four. */
struct applier {
	const struct services *services;
	struct uprobes *uprobes;
	struct return_sites *return_sites;
	struct fast_exits *fast_exits;

	size_t callbacks, probes, notes; /* how many of the plan's are done */
};

/* The bits for settings.roles. */
uint32_t roles_for(const struct plan_needs *needs);

void apply_notes(struct applier *applier);
void apply_callbacks(struct applier *applier);
/* Puts into effect whatever the plan has gained. */
int apply_plan(struct applier *applier, struct cbt_error *error);

#endif
