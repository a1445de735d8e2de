#include "collect/nodes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct instance_key {
	uint64_t pid, instance;
};

struct instance_facts {
	char *name;
	unsigned traits;
};

void nodes_free(struct nodes *nodes)
{
	TABLE_EACH(struct instance_facts, known, &nodes->names)
		free(known->name);
	table_free(&nodes->names);
	VEC_FREE(&nodes->list);
}

static enum period_source first_source(const struct node_entry *entry,
				       const struct callback *callback)
{
	if (entry->infers_period || callback->period_inferred)
		return PERIOD_INFERRED;
	return callback->period_ns ? PERIOD_GIVEN : PERIOD_DECLARED;
}

struct node_facts *nodes_update(struct nodes *nodes, uint32_t id, const struct node_entry *entry,
				const struct callback *callback)
{
	struct node_facts *node;

	while (nodes->list.count <= id)
		if (!VEC_ADD(&nodes->list))
			return NULL;
	node = &nodes->list.items[id];
	if (!node->entry.ready) {
		node->period_source = first_source(entry, callback);
		node->shares_exact = entry->pace.period && node->period_source != PERIOD_INFERRED;
	}
	node->entry = *entry;
	if (!node->instance && callback->instance.wanted) {
		const struct instance_key key = { entry->pid, node_instance(node) };
		const struct instance_facts *known = table_find(&nodes->names, &key, sizeof(key));

		node->instance = known ? known->name : NULL;
		node->traits = known ? known->traits : 0;
	}
	return node;
}

void nodes_name_instance(struct nodes *nodes, uint32_t pid, uint64_t instance, const char *name,
			 unsigned traits)
{
	const struct instance_key key = { pid, instance };
	struct instance_facts *kept = table_get(&nodes->names, &key, sizeof(key), sizeof(*kept));

	if (kept && !kept->name)
		*kept = (struct instance_facts){ strdup(name), traits };
}

struct node_facts *node_at(const struct node_list *list, uint32_t id)
{
	return id < list->count && list->items[id].entry.ready ? &list->items[id] : NULL;
}

uint64_t node_instance(const struct node_facts *node)
{
	return node->entry.alias ? node->entry.alias : node->entry.instance;
}

bool names_its_nodes(const struct callback *callback)
{
	return callback->kind == CALLBACK_SCOPE || callback->stage.call;
}

const char *node_label(const struct node_facts *node, const struct callback *callback)
{
	if (!names_its_nodes(callback))
		return callback->name;
	if (node->entry.has_other_instances)
		return "(other stages)";
	return node->instance ? node->instance : "(unnamed)";
}

struct long_text node_instance_text(const struct node_facts *node, const struct callback *callback)
{
	if (!callback->instance.wanted || names_its_nodes(callback))
		return long_text("%s", "");
	if (node->entry.has_other_instances || node->instance)
		return long_text("%s", node->entry.has_other_instances ? "other" : node->instance);
	return callback->instance.is_signed ? long_text("%" PRId64, (int64_t)node_instance(node))
					    : long_text("0x%" PRIx64, node_instance(node));
}

/* It ran only before an end that matched nothing, and has been somebody's child ever since. */
bool node_is_leftover(const struct node_list *list, uint32_t id)
{
	const struct node_entry *root = &list->items[id].entry;

	if (root->parent != NONE || root->last_start > list->early_unmatched_end)
		return false;
	for (uint32_t other = id + 1; other < list->count; other++) {
		const struct node_entry *twin = &list->items[other].entry;

		if (twin->ready && twin->parent != NONE && twin->pid == root->pid &&
		    twin->instance == root->instance && twin->first_start > root->last_start)
			return true;
	}
	return false;
}

struct pace pace_for(const struct callback *callback, uint64_t period)
{
	if (callback->deadline_ns)
		return (struct pace){ period, callback->deadline_ns };
	if (callback->deadline_share > 0)
		return (struct pace){ period, llround(callback->deadline_share * (double)period) };
	return (struct pace){ period, period };
}
