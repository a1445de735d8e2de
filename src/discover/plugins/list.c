#include "discover/plugins/list.h"

#include "base/text.h"
#include "plugins/scan.h"

#include <inttypes.h>

static void take_table(void *catalogue, const struct loaded_file *loaded, uint64_t address,
		       const struct plugin_table *table)
{
	struct known_plugin plugin = catalogue_name(catalogue, loaded->file, table);

	(void)address;
	plugin.start = table->process[0];
	catalogue_add_plugin(catalogue, &plugin);
}

static bool has_plugin(const struct catalogue *catalogue, enum plugin_format format, const char *id)
{
	VEC_EACH(plugin, &catalogue->lists.plugins)
		if (plugin->format == format && (!id || plugin->id == id))
			return true;
	return false;
}

/* Their descriptors may be made only at load. */
static void add_declared(struct catalogue *catalogue, struct plugin_file *file)
{
	TABLE_EACH(struct bundle_entry, entry, &file->bundle.entries) {
		struct plugin_table table = { .format = PLUGIN_LV2 };
		struct known_plugin plugin;

		if (!bundle_entry_is_in(entry, file->path))
			continue;
		snprintf(table.id, sizeof(table.id), "%s", (const char *)table_key(entry));
		plugin = catalogue_name(catalogue, file, &table);
		if (!has_plugin(catalogue, PLUGIN_LV2, plugin.id))
			catalogue_add_plugin(catalogue, &plugin);
	}
}

static void print_plugin(const struct known_plugin *plugin, const char *remark, FILE *out)
{
	char line[4 * PLUGIN_TEXT], spec[2 * PLUGIN_TEXT] = "";

	if (plugin->start)
		snprintf(spec, sizeof(spec), "  %s:0x%" PRIx64, module_name(plugin->module),
			 plugin->start);
	snprintf(line, sizeof(line), "  %-6s  %s%s%s%s%s", plugin_formats[plugin->format].name,
		 plugin->name, plugin->id ? "  " : "", plugin->id ?: "", spec, remark);
	text_make_printable(line);
	fprintf(out, "%s\n", line);
}

static void find_plugins(struct catalogue *catalogue, struct plugin_file *file)
{
	struct scan scan = { .listener = { take_table, NULL, catalogue } };
	struct image image = image_open(file->module);

	catalogue_locate(catalogue, file, NULL);
	scan_image(&scan, file, &image);
	image_close(&image);
	add_declared(catalogue, file);
}

bool plugins_list(struct module *module, FILE *out)
{
	struct catalogue catalogue = { 0 };
	struct plugin_file *file = catalogue_file(&catalogue, module);
	bool enough_memory;

	if (file)
		find_plugins(&catalogue, file);
	fputs("Plug-ins:\n", out);
	VEC_EACH(plugin, &catalogue.lists.plugins)
		print_plugin(plugin, "", out);
	VEC_EACH(whole, &catalogue.lists.files)
		if (!has_plugin(&catalogue, whole->format, NULL))
			print_plugin(whole,
				     "  (the file's name: it tells more only once it is loaded)",
				     out);
	if (!catalogue.lists.plugins.count && !catalogue.lists.files.count)
		fputs("  none\n", out);
	enough_memory = !catalogue.out_of_memory;
	catalogue_free(&catalogue);
	return enough_memory;
}
