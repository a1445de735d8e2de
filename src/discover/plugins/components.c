#include "discover/plugins/components.h"

#include "plugins/vst3.h"

#include <string.h>

struct class_key {
	const struct plugin_file *file;
	uint8_t id[VST3_ID_BYTES];
};

struct component {
	struct class_key class;
	bool has_processor;
};

void components_free(struct components *components)
{
	table_free(&components->classes);
	table_free(&components->objects);
}

void components_add_class(struct components *components, const struct plugin_host *host,
			  const struct plugin_file *file, uint64_t info, bool is_wide)
{
	struct memory memory = { .process = host->process };
	struct class_key key = { .file = file };
	struct vst3_class class, *kept;

	if (components->classes.count >= MAX_KNOWN_PLUGINS ||
	    !vst3_read_class(&memory, info, is_wide, &class))
		return;
	memcpy(key.id, class.id, sizeof(key.id));
	kept = plan_allocated(host->plan,
			      table_get(&components->classes, &key, sizeof(key), sizeof(*kept)));
	/* Steinberg's kit widens a name byte by byte, so the plain one is the better. */
	if (kept && (!*kept->name || (!is_wide && *class.name)))
		*kept = class;
}

void components_add(struct components *components, const struct plugin_host *host,
		    const struct plugin_file *file, uint64_t class_id, uint64_t component)
{
	struct memory memory = { .process = host->process };
	uint64_t whole = vst3_whole_object(&memory, component);
	struct component fresh = { .class.file = file }, *kept;

	if (components->objects.count >= MAX_KNOWN_INSTANCES)
		table_free(&components->objects);
	memory_read(&memory, class_id, fresh.class.id, sizeof(fresh.class.id));
	kept = plan_allocated(
		host->plan, table_get(&components->objects, &whole, sizeof(whole), sizeof(*kept)));
	if (kept)
		*kept = fresh;
}

static bool has_held_instance(const struct plugin_host *host, uint64_t address)
{
	VEC_EACH(instance, &host->plan->catalogue.lists.instances)
		if (HANDLE_ADDRESS(instance->handle) == address &&
		    instance->pid == host->process->pid)
			return true;
	return false;
}

void components_add_processor(struct components *components, const struct plugin_host *host,
			      struct plugin_file *file, uint64_t component, uint64_t processor)
{
	struct memory memory = { .process = host->process };
	uint64_t whole = vst3_whole_object(&memory, component ?: processor);
	struct component *made = table_find(&components->objects, &whole, sizeof(whole));
	struct known_instance instance = { host->process->pid, processor, .was_created = true };
	bool is_reused = has_held_instance(host, processor);
	const struct vst3_class *class = NULL;
	struct plugin_table table;

	made = made && made->class.file == file ? made : NULL;
	if ((made ? made->has_processor : is_reused) ||
	    !plugin_table_read(&memory, PLUGIN_VST3, memory_word(&memory, processor), &table))
		return;
	if (made) {
		made->has_processor = true;
		class = table_find(&components->classes, &made->class, sizeof(made->class));
	}
	if (class)
		vst3_name_table(&table, class);
	instance.plugin = host_add_plugin(host, file, &table, true);
	if (!instance.plugin.module)
		return;
	if (is_reused)
		host->plan->out_of_memory |= !VEC_APPEND(&host->plan->successors, &instance, 1);
	else
		catalogue_add_instance(&host->plan->catalogue, &instance);
}
