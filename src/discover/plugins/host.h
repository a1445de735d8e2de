/* One process as a host of plug-ins: what the search of its memory and the hooks have in common. */
#ifndef DISCOVER_PLUGINS_HOST_H
#define DISCOVER_PLUGINS_HOST_H

#include "plan/functions.h"
#include "process/process.h"

/* BPF counts the instances that were created at one address in a handle's upper bits. */
#define HANDLE_ADDRESS(handle) ((handle) & ((1ULL << 48) - 1))

struct plugin_host {
	struct plan *plan;
	const struct process *process;
	bool times_plugins; /* otherwise they are only named */
};

/* The function that a plug-in's table points at; no module if none starts there. */
struct code_address host_function(const struct plugin_host *host, uint64_t address);

/* Reads what lies around FILE, under the path that this process loaded it by. */
void host_locate(const struct plugin_host *host, struct plugin_file *file);

/*
 * Adds TABLE's plug-in to the catalogue, and if it may RUN to the plan. The result has no module if
 * its code is of no use.
 */
struct known_plugin host_add_plugin(const struct plugin_host *host, struct plugin_file *file,
				    const struct plugin_table *table, bool may_run);

#endif
