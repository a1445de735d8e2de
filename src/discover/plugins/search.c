#include "discover/plugins/search.h"

#include "base/clock.h"
#include "plan/modules.h"

#include <limits.h>
#include <sys/param.h>

/* A file's tables are made some time after it is mapped, so looks repeat, ever more rarely. */
#define FIRST_PAUSE_NS (50 * MILLISECOND)
#define LAST_HEAP_PAUSE_NS (30 * SECOND)
#define LAST_PAUSE_NS (60 * SECOND)
/* How many words from a descriptor's address a host may keep the instance's handle. */
#define NEIGHBOURS 4
/* In an array of instances, the next one's descriptor is about as near. */
#define LEAST_LEAD 2
/* How much is read of an array of handles, whose length is unknown. */
#define CHANNELS 2
#define MAX_HANDLES 65536

struct unnamed_instance {
	uint64_t handle, function;
	struct module *module;
};

/* The descriptor nearest to a handle, and how far the nearest other one is, in words. */
struct neighbour {
	const struct known_plugin *plugin;
	int distance, rival_distance;
};

static bool is_wanted(const struct cbt_options *options)
{
	return options_have_preset(options, PLUGINS_PRESET) && !options->passive;
}

void plugins_add_needs(const struct cbt_options *options, struct plan_needs *needs)
{
	if (!is_wanted(options))
		return;
	needs_add_role(needs, PROBE_ENTER);
	needs_add_role(needs, PROBE_WATCH_ARGS);
	needs->arguments = needs->plugins = true;
}

static void take_table(void *context, const struct loaded_file *loaded, uint64_t address,
		       const struct plugin_table *table)
{
	struct plugin_search *search = context;
	struct known_plugin plugin, *kept;

	plugin = host_add_plugin(&search->host, loaded->file, table, true);
	if (!search->host.times_plugins || !plugin.module || !table->instantiate ||
	    search->descriptors.count >= MAX_KNOWN_PLUGINS)
		return;
	plugin_hooks_watch_table(&search->hooks, loaded->file, table);
	kept = plan_allocated(search->host.plan, table_get(&search->descriptors, &address,
							   sizeof(address), sizeof(*kept)));
	if (kept)
		*kept = plugin;
	search->lowest_descriptor = MIN(search->lowest_descriptor, address);
	search->highest_descriptor = MAX(search->highest_descriptor, address);
}

static void add_neighbour(struct plugin_search *search, const struct known_plugin *plugin,
			  uint64_t handle, int distance)
{
	const uint64_t key[] = { handle, (uintptr_t)plugin->module, plugin->start };
	struct neighbour *best =
		handle && search->handles.count < MAX_HANDLES
			? table_get(&search->handles, key, sizeof(key), sizeof(*best))
			: NULL;

	if (!best)
		return;
	if (!best->plugin)
		*best = (struct neighbour){ plugin, distance, INT_MAX };
	else if (plugin_is_same(best->plugin, plugin))
		best->distance = MIN(best->distance, distance);
	else if (distance < best->distance)
		*best = (struct neighbour){ plugin, distance, best->distance };
	else
		best->rival_distance = MIN(best->rival_distance, distance);
}

/*
 * A host needs a descriptor and a handle for each call, so it keeps them side by side. One that
 * makes an instance for each channel, as ffmpeg does, keeps a pointer to an array of handles there.
 */
static void take_pointer(void *context, struct memory *memory, uint64_t address, uint64_t word)
{
	struct plugin_search *search = context;
	const struct known_plugin *plugin;

	if (!search->unnamed.count || word < search->lowest_descriptor ||
	    word > search->highest_descriptor)
		return;
	plugin = table_find(&search->descriptors, &word, sizeof(word));
	for (int step = -NEIGHBOURS; plugin && step <= NEIGHBOURS; step++) {
		uint64_t beside = step ? memory_word(memory, address + step * sizeof(word)) : 0;
		int distance = abs(step);

		add_neighbour(search, plugin, beside, distance);
		for (size_t i = 0; beside && i < CHANNELS; i++)
			add_neighbour(search, plugin,
				      memory_word(memory, beside + i * sizeof(word)),
				      distance + NEIGHBOURS);
	}
}

void plugins_init(struct plugin_search *search, struct plan *plan, const struct process *process)
{
	*search = (struct plugin_search){
		.host = { plan, process, is_wanted(plan->options) },
		.hooks.host = &search->host,
		.scan = { { take_table, take_pointer, search }, .process = process },
		.lowest_descriptor = UINT64_MAX,
	};
}

void plugins_free(struct plugin_search *search)
{
	plugin_hooks_free(&search->hooks);
	scan_free(&search->scan);
	table_free(&search->modules);
	table_free(&search->descriptors);
	table_free(&search->handles);
	VEC_FREE(&search->unnamed);
}

static void look_soon(struct plugin_search *search)
{
	search->pause = FIRST_PAUSE_NS;
	search->next_look = 0;
	search->was_prompted = true;
}

void plugins_add_modules(struct plugin_search *search)
{
	const struct plugin_host *host = &search->host;
	struct modules fresh = { 0 };

	modules_find_fresh(host->plan, &search->modules, host->process, &fresh);
	VEC_EACH(module, &fresh.list) {
		struct plugin_file *file =
			*module == host->process->executable
				? NULL
				: catalogue_file(&host->plan->catalogue, *module);

		if (!file)
			continue;
		if (host->times_plugins)
			plugin_hooks_watch_file(&search->hooks, file);
		search->has_files = true;
		look_soon(search);
	}
	VEC_FREE(&fresh.list);
}

static size_t count_plugins(const struct plugin_lists *lists, const struct module *module)
{
	size_t count = 0;

	VEC_EACH(plugin, &lists->plugins)
		count += plugin->module == module;
	return count;
}

/* Where the hooks see all that a host does, its memory has nothing to add. */
static bool relies_on_hooks(const struct plugin_search *search)
{
	return search->host.times_plugins && search->host.plan->targets_wait &&
	       !search->unnamed.count;
}

/* Reads each file's own data. True if the heap must be read too. */
static bool begin_look(struct plugin_search *search)
{
	const struct plugin_host *host = &search->host;
	struct catalogue *catalogue = &host->plan->catalogue;
	bool needs_heap = search->unnamed.count;

	table_free(&search->handles);
	scan_restart(&search->scan);
	VEC_EACH(mapping, &host->process->mappings) {
		struct loaded_file loaded = { NULL, mapping->start, mapping->end, mapping->bias };
		size_t known;

		if (!mapping->gone && mapping->module != host->process->executable)
			loaded.file = catalogue_file(catalogue, mapping->module);
		if (!loaded.file || !VEC_APPEND(&search->scan.files, &loaded, 1))
			continue;
		host_locate(host, loaded.file);
		known = count_plugins(&catalogue->lists, mapping->module);
		if (!known || known < loaded.file->declared || search->pause == FIRST_PAUSE_NS)
			scan_data(&search->scan, &loaded);
		needs_heap |= !count_plugins(&catalogue->lists, mapping->module) ||
			      search->pause == FIRST_PAUSE_NS;
	}
	return needs_heap && host->times_plugins && search->pause <= LAST_HEAP_PAUSE_NS;
}

static bool name_by_neighbour(struct plugin_search *search, const struct unnamed_instance *unnamed)
{
	const uint64_t key[] = { HANDLE_ADDRESS(unnamed->handle), (uintptr_t)unnamed->module,
				 unnamed->function };
	const struct neighbour *best = table_find(&search->handles, key, sizeof(key));

	if (!best || best->rival_distance - best->distance < LEAST_LEAD)
		return false;
	catalogue_add_instance(&search->host.plan->catalogue,
			       &(struct known_instance){ search->host.process->pid, unnamed->handle,
							 *best->plugin, false });
	return true;
}

static void end_look(struct plugin_search *search)
{
	VEC_KEEP(unnamed, &search->unnamed, !name_by_neighbour(search, unnamed));
	scan_free(&search->scan);
	if (!search->was_prompted)
		search->pause = MIN(search->pause * 2, LAST_PAUSE_NS);
	search->next_look = now_ns() + (search->was_prompted ? 0 : search->pause);
}

void plugins_look(struct plugin_search *search, uint64_t budget_ns)
{
	uint64_t now = now_ns();

	if (!search->is_in_heap) {
		if (!search->has_files || now < search->next_look || relies_on_hooks(search))
			return;
		search->is_in_heap = begin_look(search);
		search->was_prompted = false;
	}
	search->is_in_heap = search->is_in_heap && !scan_heap(&search->scan, now + budget_ns);
	if (!search->is_in_heap)
		end_look(search);
}

void plugins_take_first_look(struct plugin_search *search, uint64_t budget_ns)
{
	const struct plugin_host *host = &search->host;

	plugins_look(search, budget_ns);
	if (host->times_plugins && !host->plan->catalogue.lists.plugins.count)
		plan_note(host->plan, true, "%s has no plug-in so far: waiting for one",
			  host->process->comm);
}

void plugins_name_stack(struct plan *plan, const struct process *process,
			const struct unwound_stack *stack)
{
	struct plugin_search search;

	for (size_t i = 0; i < stack->frame_count; i++) {
		struct module *module = stack->frames[i].module;
		const struct plugin_file *file = module && module != process->executable
							 ? catalogue_file(&plan->catalogue, module)
							 : NULL;

		if (!file || file->path)
			continue;
		plugins_init(&search, plan, process);
		search.host.times_plugins = false;
		begin_look(&search);
		plugins_free(&search);
		return;
	}
}

/* A CLAP instance and an AEffect say whose they are. */
static bool name_by_own_table(struct plugin_search *search, const struct callback *callback,
			      uint64_t handle)
{
	const struct plugin_host *host = &search->host;
	struct plugin_file *file = catalogue_file(&host->plan->catalogue, callback->module);
	struct known_instance instance = { .pid = host->process->pid, .handle = handle };
	struct memory memory = { .process = host->process };
	struct plugin_table table;

	for (enum plugin_format format = PLUGIN_CLAP; file && format <= PLUGIN_VST2; format++) {
		if (file->formats & 1U << format &&
		    plugin_table_read(&memory, format, HANDLE_ADDRESS(handle), &table)) {
			instance.plugin = host_add_plugin(host, file, &table, true);
			catalogue_add_instance(&host->plan->catalogue, &instance);
			return true;
		}
	}
	return false;
}

void plugins_saw_instance(struct plugin_search *search, const struct callback *callback,
			  uint64_t handle)
{
	const struct plugin_lists *lists = &search->host.plan->catalogue.lists;
	const struct unnamed_instance unnamed = { handle, callback->address, callback->module };

	if (plugin_instance(lists, search->host.process->pid, handle, callback->module) ||
	    name_by_own_table(search, callback, handle) ||
	    plugin_of_function(lists, callback->module, callback->address))
		return;
	search->host.plan->out_of_memory |= !VEC_APPEND(&search->unnamed, &unnamed, 1);
	look_soon(search);
}
