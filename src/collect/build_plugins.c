#include "collect/build_plugins.h"

/* An instance has a node under each parent that has called it, and for each process function. */
struct plugin_node {
	uint32_t id, pid;
	uint64_t handle;
	struct known_plugin plugin;
	size_t creation; /* its place in time, from 1; 0 if it was there before we looked */
	uint64_t first_start;
	int number;
};

typedef VEC(struct plugin_node) plugin_nodes;

/* What to call the plug-ins of a function that serves several, where nothing tells which. */
static struct known_plugin plugin_of_file(const struct plugin_lists *lists,
					  const struct callback *callback)
{
	struct known_plugin unknown = { .name = module_name(callback->module) };

	VEC_EACH(plugin, &lists->plugins)
		if (plugin->module == callback->module && plugin->start == callback->address)
			unknown.format = plugin->format;
	return unknown;
}

static struct plugin_node identify(const struct plugin_lists *lists, uint32_t id,
				   const struct node_entry *entry, const struct callback *callback)
{
	const struct known_instance *instance =
		plugin_instance(lists, (pid_t)entry->pid, entry->instance, callback->module);
	const struct known_plugin *plugin =
		instance ? &instance->plugin
			 : plugin_of_function(lists, callback->module, callback->address);

	return (struct plugin_node){
		.id = id,
		.pid = entry->pid,
		.handle = entry->instance,
		.plugin = plugin ? *plugin : plugin_of_file(lists, callback),
		.creation = instance && instance->was_created
				    ? (size_t)(instance - lists->instances.items) + 1
				    : 0,
		.first_start = entry->first_start,
	};
}

static int by_age(const void *left, const void *right)
{
	const struct plugin_node *a = left, *b = right;

	return COMPARE(a->creation, b->creation) ?: COMPARE(a->first_start, b->first_start);
}

/* Those of two formats, or two files, with one name would be told apart by nothing else. */
static bool are_namesakes(const struct plugin_node *a, const struct plugin_node *b)
{
	return a->pid == b->pid && a->plugin.name == b->plugin.name;
}

static void number_instances(plugin_nodes *nodes)
{
	VEC_SORT(nodes, by_age);
	VEC_EACH(node, nodes) {
		int highest = 0;

		for (const struct plugin_node *older = nodes->items; older < node; older++) {
			if (!are_namesakes(older, node))
				continue;
			if (older->handle == node->handle && older->plugin.id == node->plugin.id)
				node->number = older->number;
			if (older->number > highest)
				highest = older->number;
		}
		node->number = node->number ?: highest + 1;
	}
}

static struct plugin plugin_for(struct builder *builder, const struct known_plugin *plugin,
				int number)
{
	return snapshot_plugin(builder->snapshot,
			       (struct plugin){ plugin_formats[plugin->format].name, plugin->id,
						plugin->name, number });
}

static void name_node(struct builder *builder, const plugin_nodes *nodes,
		      const struct plugin_node *known)
{
	struct node *node = &builder->snapshot->nodes.items[builder->node_ids[known->id]];
	bool has_twin = false;

	VEC_EACH(other, nodes)
		has_twin |= are_namesakes(other, known) && other->number != known->number;
	node->plugin = plugin_for(builder, &known->plugin, known->number);
	node->name = node->plugin.name;
	node->instance =
		has_twin ? snapshot_text(builder->snapshot, long_text("%d", known->number).text)
			 : NULL;
}

static void name_nodes(struct builder *builder)
{
	const struct recording *recording = builder->recording;
	plugin_nodes nodes = { 0 };

	/* Those that a window does not show count too, so that an instance keeps its number. */
	for (uint32_t id = 0; id < recording->nodes.count; id++) {
		const struct node_entry *entry = &recording->nodes.items[id].entry;
		const struct callback *callback = &recording->callbacks.items[entry->callback];
		struct plugin_node *node =
			entry->ready && callback->is_plugin && !entry->has_other_instances
				? NAMER_ADD(&builder->names, &nodes)
				: NULL;

		if (node)
			*node = identify(&recording->plugins, id, entry, callback);
	}
	/* So that the cycles of a host with no plug-in are no evidence to a gate. */
	if (!nodes.count && options_have_preset(recording->options, PLUGINS_PRESET))
		namer_check(&builder->names, snapshot_add_node(builder->snapshot, NO_NODE,
							       NODE_FUNCTION, "plug-ins", NULL));
	number_instances(&nodes);
	VEC_EACH(node, &nodes)
		if (builder->node_ids[node->id] != NO_NODE)
			name_node(builder, &nodes, node);
	VEC_FREE(&nodes);
}

static void add_code(struct builder *builder, const struct known_plugin *plugin, uint64_t start,
		     uint64_t size)
{
	struct plugin_code *code = NAMER_ADD(&builder->names, &builder->snapshot->plugin_code);

	if (code)
		*code = (struct plugin_code){ name_module(&builder->names, plugin->module), start,
					      size, plugin_for(builder, plugin, 0) };
}

/* The plug-in that is all that FILE is known to hold, or else FILE. */
static struct known_plugin only_plugin(const struct plugin_lists *lists,
				       const struct known_plugin *file, bool *has_several)
{
	const struct known_plugin *only = NULL;

	VEC_EACH(plugin, &lists->plugins) {
		if (plugin->module != file->module)
			continue;
		*has_several |= only && !plugin_is_same(only, plugin);
		only = plugin;
	}
	/* Of LV2, the bundle tells: descriptors are often filled in one by one. */
	*has_several |= file->format == PLUGIN_LV2 && !file->id;
	return only && !*has_several ? *only : *file;
}

static void name_code(struct builder *builder)
{
	const struct plugin_lists *lists = &builder->recording->plugins;
	const struct module *previous = NULL;

	VEC_EACH(file, &lists->files) {
		bool has_several = false;
		struct known_plugin whole;

		if (file->module == previous || !namer_has_module(&builder->names, file->module))
			continue;
		previous = file->module;
		whole = only_plugin(lists, file, &has_several);
		if (has_several)
			whole.name = module_name(file->module);
		add_code(builder, &whole, 0, 0);
		VEC_EACH(plugin, &lists->plugins)
			if (has_several && plugin->module == file->module && plugin->size &&
			    plugin_of_function(lists, plugin->module, plugin->start) == plugin)
				add_code(builder, plugin, plugin->start, plugin->size);
	}
}

void build_plugins(struct builder *builder)
{
	name_nodes(builder);
	name_code(builder);
}
