#include "plugins/catalogue.h"

#include <stdio.h>
#include <string.h>

void plugin_lists_free(struct plugin_lists *lists)
{
	VEC_FREE(&lists->plugins);
	VEC_FREE(&lists->instances);
	VEC_FREE(&lists->files);
}

bool plugin_lists_copy(struct plugin_lists *copy, const struct plugin_lists *lists)
{
	return VEC_APPEND_ALL(&copy->plugins, &lists->plugins) &&
	       VEC_APPEND_ALL(&copy->instances, &lists->instances) &&
	       VEC_APPEND_ALL(&copy->files, &lists->files);
}

void catalogue_free(struct catalogue *catalogue)
{
	TABLE_EACH(struct plugin_file, file, &catalogue->files)
		bundle_free(&file->bundle);
	plugin_lists_free(&catalogue->lists);
	table_free(&catalogue->files);
	table_free(&catalogue->texts);
	table_free(&catalogue->plugins_seen);
}

/* Equal text is one pointer. */
static const char *keep(struct catalogue *catalogue, const char *text, size_t length)
{
	void *entry = table_get(&catalogue->texts, text, length, 1);

	catalogue->out_of_memory |= !entry;
	return entry ? table_key(entry) : "";
}

static const char *keep_text(struct catalogue *catalogue, const char *text)
{
	return text && *text ? keep(catalogue, text, strlen(text)) : NULL;
}

struct plugin_file *catalogue_file(struct catalogue *catalogue, struct module *module)
{
	const uintptr_t key = (uintptr_t)module;
	const char *names[PLUGIN_FORMATS * FORMAT_EXPORTS];
	uint64_t addresses[ARRAY_LENGTH(names)];
	struct plugin_file *file = table_get(&catalogue->files, &key, sizeof(key), sizeof(*file));

	catalogue->out_of_memory |= !file;
	if (file && !file->module) {
		file->module = module;
		for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
			names[i] = plugin_formats[i / FORMAT_EXPORTS].exports[i % FORMAT_EXPORTS];
		module_find_exports(module, names, ARRAY_LENGTH(names), addresses);
		memcpy(file->exports, addresses, sizeof(addresses));
		for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
			file->formats |= (addresses[i] != 0) << i / FORMAT_EXPORTS;
	}
	return file && file->formats ? file : NULL;
}

/* That of its VST3 bundle, or else its own, without the ending. */
static const char *name_by_path(struct catalogue *catalogue, const struct plugin_file *file)
{
	const char *end = strstr(file->path, ".vst3/Contents/"), *start;

	end = end ?: strrchr(basename(file->path), '.') ?: strchr(file->path, '\0');
	for (start = end; start > file->path && start[-1] != '/';)
		start--;
	return keep(catalogue, start, (size_t)(end - start));
}

/* Any library may export `main`. */
static bool is_surely(const struct plugin_file *file, enum plugin_format format)
{
	return file->formats & 1U << format &&
	       (format != PLUGIN_VST2 || file->exports[format][0] || strcasestr(file->path, "vst"));
}

static void add_file(struct catalogue *catalogue, struct plugin_file *file,
		     enum plugin_format format, const char *only_uri)
{
	struct plugin_table table = { .format = format };
	struct known_plugin plugin;

	if (format == PLUGIN_LV2 && file->declared == 1)
		snprintf(table.id, sizeof(table.id), "%s", only_uri);
	plugin = catalogue_name(catalogue, file, &table);
	catalogue->out_of_memory |= !VEC_APPEND(&catalogue->lists.files, &plugin, 1);
}

void catalogue_locate(struct catalogue *catalogue, struct plugin_file *file, const char *path)
{
	const char *own = module_path(file->module), *uri = NULL;

	if (file->path)
		return;
	file->path = keep_text(catalogue, path && *path == '/' ? path : own) ?: "";
	file->bundle.root = module_root(file->module);
	if (file->formats & 1U << PLUGIN_LV2 && !bundle_open(&file->bundle, file->path) &&
	    bundle_open(&file->bundle, own))
		file->path = own;
	TABLE_EACH(struct bundle_entry, entry, &file->bundle.entries) {
		if (bundle_entry_is_in(entry, file->path)) {
			file->declared++;
			uri = table_key(entry);
		}
	}
	for (enum plugin_format format = 0; format < PLUGIN_FORMATS; format++)
		if (is_surely(file, format))
			add_file(catalogue, file, format, uri);
}

/* The descriptor of a user interface looks just like that of a plug-in. */
bool plugin_file_admits(const struct plugin_file *file, const struct plugin_table *table)
{
	return table->format != PLUGIN_LV2 || !file->declared ||
	       bundle_entry_is_in(bundle_find(&file->bundle, table->id), file->path);
}

struct known_plugin catalogue_name(struct catalogue *catalogue, struct plugin_file *file,
				   const struct plugin_table *table)
{
	struct bundle_entry *entry =
		table->format == PLUGIN_LV2 ? bundle_find(&file->bundle, table->id) : NULL;
	struct known_plugin plugin = {
		.format = table->format,
		.id = keep_text(catalogue, table->id),
		.name = keep_text(catalogue,
				  entry ? bundle_name(&file->bundle, entry) : table->name),
		.module = file->module,
	};

	if (!plugin.name && table->format != PLUGIN_VST2 && table->format != PLUGIN_VST3)
		plugin.name = plugin.id;
	plugin.name = plugin.name ?: name_by_path(catalogue, file);
	return plugin;
}

bool catalogue_add_plugin(struct catalogue *catalogue, const struct known_plugin *plugin)
{
	const uint64_t key[] = { (uintptr_t)plugin->module, plugin->start, plugin->format,
				 (uintptr_t)plugin->id };
	struct table *seen = &catalogue->plugins_seen;

	if (seen->count >= MAX_KNOWN_PLUGINS || table_find(seen, key, sizeof(key)))
		return false;
	catalogue->out_of_memory |= !table_get(seen, key, sizeof(key), 1) ||
				    !VEC_APPEND(&catalogue->lists.plugins, plugin, 1);
	return true;
}

void catalogue_add_instance(struct catalogue *catalogue, const struct known_instance *instance)
{
	if (catalogue->lists.instances.count < MAX_KNOWN_INSTANCES)
		catalogue->out_of_memory |= !VEC_APPEND(&catalogue->lists.instances, instance, 1);
}

/* A VST3 plug-in shows its id only as an instance is created. */
bool plugin_is_same(const struct known_plugin *a, const struct known_plugin *b)
{
	return a->format == b->format && a->name == b->name && (a->id == b->id || !a->id || !b->id);
}

const struct known_plugin *plugin_of_function(const struct plugin_lists *lists,
					      const struct module *module, uint64_t start)
{
	const struct known_plugin *found = NULL;
	bool has_several = false;

	VEC_EACH(plugin, &lists->plugins) {
		if (plugin->module != module || plugin->start != start)
			continue;
		/* It stands for all of the file's classes that were in use before we came. */
		if (plugin->format == PLUGIN_VST3 && !plugin->id)
			return plugin;
		has_several |= found && !plugin_is_same(found, plugin);
		found = plugin;
	}
	return has_several ? NULL : found;
}

bool plugin_file_is_opaque(const struct plugin_lists *lists, const struct module *module)
{
	VEC_EACH(plugin, &lists->plugins)
		if (plugin->module == module)
			return false;
	VEC_EACH(file, &lists->files)
		if (file->module == module)
			return true;
	return false;
}

const struct known_instance *plugin_instance(const struct plugin_lists *lists, pid_t pid,
					     uint64_t handle, const struct module *module)
{
	for (size_t i = lists->instances.count; i--;) {
		const struct known_instance *instance = &lists->instances.items[i];

		if (instance->handle == handle && instance->pid == pid &&
		    instance->plugin.module == module)
			return instance;
	}
	return NULL;
}
