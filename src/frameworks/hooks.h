/* The hooks that are placed in one process, and their hits. */
#ifndef FRAMEWORKS_HOOKS_H
#define FRAMEWORKS_HOOKS_H

#include "frameworks/framework.h"

/* What a busy hook may cost one process. */
#define MAX_HOOK_HITS 16

/* A zeroed one is empty. */
struct hooks {
	struct table placed;	 /* by probe */
	struct table open_calls; /* whose return a hook awaits */
};

/* Places those of the framework's hooks whose is_busy is BUSY, and that are not placed yet. */
void hooks_place(struct hooks *hooks, struct framework_use *use, bool busy);
void hooks_free(struct hooks *hooks);

bool hooks_want_probe(const struct hooks *hooks, size_t probe);

void hooks_saw_arguments(struct hooks *hooks, size_t probe, pid_t tid,
			 const uint64_t args[PROBE_ARGS]);

/* CALLER has no module if the stack showed no callback of a stream. */
void hooks_saw_caller(struct hooks *hooks, size_t probe, struct code_address caller);

void hooks_add_needs(const struct framework *framework, struct plan_needs *needs);

#endif
