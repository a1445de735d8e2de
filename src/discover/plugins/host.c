#include "discover/plugins/host.h"

#include "plugins/memory.h"

#include <limits.h>
#include <link.h>
#include <string.h>

#define MAX_LOADED 8192

/* The head of the loader's list of libraries, which it keeps for debuggers; or 0. */
static uint64_t first_library(struct memory *memory)
{
	VEC_EACH(mapping, &memory->process->mappings) {
		static const char *const name = "_r_debug";
		uint64_t address;

		if (mapping->gone || strncmp(module_name(mapping->module), "ld-", 3) != 0)
			continue;
		module_find_exports(mapping->module, &name, 1, &address);
		if (address)
			return memory_word(memory, mapping->bias + address +
							   offsetof(struct r_debug, r_map));
	}
	return 0;
}

static bool read_loaded_path(const struct process *process, const struct module *module, char *path,
			     size_t size)
{
	struct memory memory = { .process = process };
	uint64_t next = first_library(&memory);
	struct link_map library;

	for (int i = 0; i < MAX_LOADED && memory_read(&memory, next, &library, sizeof(library));
	     i++) {
		VEC_EACH(mapping, &process->mappings)
			if (mapping->module == module && !mapping->gone &&
			    mapping->bias == library.l_addr)
				return memory_text(&memory, (uintptr_t)library.l_name, path, size);
		next = (uintptr_t)library.l_next;
	}
	return false;
}

/* A bundle may hold only a link to its library, as Calf's does. */
void host_locate(const struct plugin_host *host, struct plugin_file *file)
{
	char path[PATH_MAX];

	if (!file->path)
		catalogue_locate(&host->plan->catalogue, file,
				 read_loaded_path(host->process, file->module, path, sizeof(path))
					 ? path
					 : NULL);
}

struct code_address host_function(const struct plugin_host *host, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(host->process, address);

	if (mapping && !mapping->gone)
		module_assume_function(mapping->module, address - mapping->bias);
	return function_in_memory(host->process, address);
}

static void time_function(struct plan *plan, const struct known_plugin *plugin)
{
	struct callback callback = {
		.name = (char *)module_name(plugin->module), /* it may serve several plug-ins */
		.framework = "plug-in",
		.module = plugin->module,
		.address = plugin->start,
		.never_periodic = true, /* the cycle around it has the period */
		.optional = true,
		.is_plugin = true,
		.instance = { .wanted = true, .index = 0, .size = 8 },
	};
	struct cbt_error error;

	if (functions_add(plan, &callback, &error) >= 0)
		return;
	/* It may serve hundreds of them, and a note is said once. */
	plan_note(plan, true, "a plug-in in %s is not timed: %s", module_name(plugin->module),
		  error.message);
	plan->missed_plugins++;
}

struct known_plugin host_add_plugin(const struct plugin_host *host, struct plugin_file *file,
				    const struct plugin_table *table, bool may_run)
{
	struct catalogue *catalogue = &host->plan->catalogue;
	struct known_plugin plugin;

	host_locate(host, file);
	plugin = catalogue_name(catalogue, file, table);
	for (size_t i = PROCESS_FUNCTIONS; i--;) {
		const struct mapping *mapping =
			process_mapping_at(host->process, table->process[i]);
		uint64_t start;

		plugin.module = mapping && !mapping->gone ? mapping->module : NULL;
		if (!plugin.module)
			continue;
		plugin.start = table->process[i] - mapping->bias;
		module_assume_function(plugin.module, plugin.start);
		if (!module_function_bounds(plugin.module, plugin.start, &start, &plugin.size))
			plugin.size = 0;
		catalogue_add_plugin(catalogue, &plugin);
		if (may_run && host->times_plugins)
			time_function(host->plan, &plugin);
	}
	return plugin;
}
