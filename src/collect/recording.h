/*
 * A copy of all that a snapshot is built from. It shares nothing that changes with the collector,
 * so the slow work of naming needs no lock. It must be freed before the collector and the modules.
 */
#ifndef COLLECT_RECORDING_H
#define COLLECT_RECORDING_H

#include "collect/accumulator.h"
#include "collect/graphs/copy.h"
#include "collect/nodes.h"
#include "collect/roster.h"
#include "collect/stacks.h"
#include "plan/plan.h"
#include "process/threads.h"

/* A probed place, by its index in BPF. */
struct site_facts {
	const char *name; /* of its findings or marks */
	bool forbidden, may_jump;
};

enum open_call_fate {
	STILL_OPEN,
	WAS_ABANDONED,
	WAS_UNTIMED
};

struct open_call_facts {
	struct open_call_record call;
	enum open_call_fate fate;
	struct process_thread holder; /* of the mutex that it waits for; or zeroed */
};

/* A root that has no node in BPF, since it never ran. */
struct idle_root {
	int callback; /* or NO_CALLBACK, for a spec that has matched nothing */
	const struct spec *spec;
	bool spare;
};

struct recording {
	const struct cbt_options *options;
	struct accumulator *measured; /* no longer running */
	bool is_window;		      /* a call that is merely under way is left to the next one */
	struct node_list nodes;
	bool watched_forbidden;
	bool shown[MAX_NODES]; /* those with something to show in this run, and their ancestors */
	VEC(struct callback) callbacks;
	VEC(struct idle_root) idle_roots; /* in the order of the callbacks, and then the specs */
	VEC(struct site_facts) sites;
	VEC(struct backlog) backlogs;
	VEC(struct hang) hangs;
	VEC(struct live_sign) live_signs;
	VEC(struct open_call_facts) open_calls;
	struct stack_index stacks;
	struct roster roster;
	struct copied_books books;
	struct plugin_lists plugins;

	/* The collector leaves these to its caller. */
	struct module *executable;
	bool target_exited, whole_machine;
	pid_t catchers; /* our process that holds launched threads, or 0 */
	VEC(const char *) warnings;
};

/* Fills in shown, idle_roots and plugins, once the rest is copied. False when out of memory. */
bool recording_choose_nodes(struct recording *recording, const struct plan *plan,
			    const struct accumulator *run);
void recording_free(struct recording *recording);

bool is_tracer_pid(const struct recording *recording, pid_t pid);

#endif
