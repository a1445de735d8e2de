/* The plug-ins of one process. Without their preset, it learns only what their code is called. */
#ifndef DISCOVER_PLUGINS_SEARCH_H
#define DISCOVER_PLUGINS_SEARCH_H

#include "discover/plugins/hooks.h"
#include "plan/needs.h"
#include "plugins/scan.h"

struct plugin_search {
	struct plugin_host host;
	struct plugin_hooks hooks;
	struct scan scan;
	struct table modules;	  /* seen in this process */
	struct table descriptors; /* by address */
	struct table handles;	  /* words that the host keeps beside a descriptor's address */
	VEC(struct unnamed_instance) unnamed;
	uint64_t lowest_descriptor, highest_descriptor;
	uint64_t next_look, pause;
	bool has_files, is_in_heap;
	bool was_prompted; /* by something that the look under way may have passed */
};

void plugins_add_needs(const struct cbt_options *options, struct plan_needs *needs);

/* SEARCH must not move afterwards. */
void plugins_init(struct plugin_search *search, struct plan *plan, const struct process *process);
void plugins_free(struct plugin_search *search);

void plugins_add_modules(struct plugin_search *search);

/* Reads the process's memory for at most about BUDGET_NS, if that is due. */
void plugins_look(struct plugin_search *search, uint64_t budget_ns);

/* The same for a process that ran before we came, with a note if it has no plug-in. */
void plugins_take_first_look(struct plugin_search *search, uint64_t budget_ns);

/* For a process that is not traced: learns what the plug-ins on STACK are called, once. */
void plugins_name_stack(struct plan *plan, const struct process *process,
			const struct unwound_stack *stack);

/* The first call of CALLBACK with HANDLE has come. */
void plugins_saw_instance(struct plugin_search *search, const struct callback *callback,
			  uint64_t handle);

#endif
