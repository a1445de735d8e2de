/*
 * Follows a host from a file's export to each new instance: the result of one hooked function
 * tells which to hook next. A launched host waits at each, so no call is missed.
 */
#ifndef DISCOVER_PLUGINS_HOOKS_H
#define DISCOVER_PLUGINS_HOOKS_H

#include "discover/plugins/components.h"

/* Starts zeroed, but for the host. */
struct plugin_hooks {
	const struct plugin_host *host;
	struct table calls; /* the latest at each place of each thread's stack */
	struct components components;
};

void plugin_hooks_free(struct plugin_hooks *hooks);

/* The file need not be relocated yet. */
void plugin_hooks_watch_file(struct plugin_hooks *hooks, struct plugin_file *file);

/* To see the instances that TABLE's plug-in gets from now on. */
void plugin_hooks_watch_table(struct plugin_hooks *hooks, struct plugin_file *file,
			      const struct plugin_table *table);

/* PROBE may be any hook. */
void plugin_hooks_saw(struct plugin_hooks *hooks, size_t probe, pid_t tid,
		      const uint64_t args[PROBE_ARGS]);

#endif
