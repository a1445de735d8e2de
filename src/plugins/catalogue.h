/* The plug-in files, plug-ins and instances that a trace has come across. It only grows. */
#ifndef PLUGINS_CATALOGUE_H
#define PLUGINS_CATALOGUE_H

#include "plugins/bundle.h"
#include "plugins/formats.h"

#define MAX_KNOWN_PLUGINS 8192
#define MAX_KNOWN_INSTANCES 65536

/* Its strings last as long as the catalogue. */
struct known_plugin {
	enum plugin_format format;
	const char *id, *name; /* the id may be NULL */
	struct module *module;
	uint64_t start, size; /* of a process function; both 0 if it is all that its file holds */
};

struct known_instance {
	pid_t pid;
	uint64_t handle;
	struct known_plugin plugin;
	bool was_created; /* we saw that, so its place in the list is its place in time */
};

struct plugin_file {
	struct module *module;
	uint64_t exports[PLUGIN_FORMATS][FORMAT_EXPORTS];
	unsigned formats; /* a bit for each; 0 for any other file */
	const char *path; /* as the host gave it, before links; NULL until it is located */
	struct bundle bundle;
	size_t declared; /* how many LV2 plug-ins its bundle says that it has */
};

/* What reports need. */
struct plugin_lists {
	VEC(struct known_plugin) plugins; /* once for each of its process functions */
	VEC(struct known_instance) instances;
	VEC(struct known_plugin) files; /* what to call code of no known function, by format */
};

/* A zeroed one is empty. */
struct catalogue {
	struct plugin_lists lists;
	struct table files, texts, plugins_seen;
	bool out_of_memory;
};

void catalogue_free(struct catalogue *catalogue);
bool plugin_lists_copy(struct plugin_lists *copy, const struct plugin_lists *lists);
void plugin_lists_free(struct plugin_lists *lists);

/* NULL if MODULE exports no plug-in. It is searched only once. */
struct plugin_file *catalogue_file(struct catalogue *catalogue, struct module *module);

/* Reads what lies around the file, once. PATH may be NULL; the module's own is tried then. */
void catalogue_locate(struct catalogue *catalogue, struct plugin_file *file, const char *path);

/* Whether a table that was found by its looks alone can be one of FILE's plug-ins. */
bool plugin_file_admits(const struct plugin_file *file, const struct plugin_table *table);

/* TABLE's plug-in under the best name that there is, with no function. FILE must be located. */
struct known_plugin catalogue_name(struct catalogue *catalogue, struct plugin_file *file,
				   const struct plugin_table *table);

/* False if it was known already. */
bool catalogue_add_plugin(struct catalogue *catalogue, const struct known_plugin *plugin);
void catalogue_add_instance(struct catalogue *catalogue, const struct known_instance *instance);

bool plugin_is_same(const struct known_plugin *a, const struct known_plugin *b);

/* The one plug-in that the function at START serves; NULL for none or several. A VST3
 * file that was found with no class counts as one. */
const struct known_plugin *plugin_of_function(const struct plugin_lists *lists,
					      const struct module *module, uint64_t start);

/* Whether MODULE is a plug-in's file in which no process function is known. */
bool plugin_file_is_opaque(const struct plugin_lists *lists, const struct module *module);

/* The latest instance with HANDLE whose plug-in is in MODULE, or NULL. */
const struct known_instance *plugin_instance(const struct plugin_lists *lists, pid_t pid,
					     uint64_t handle, const struct module *module);

#endif
