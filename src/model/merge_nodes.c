#include "model/merge_nodes.h"

#include "model/identity.h"

#include <stdio.h>

/* Siblings may share a name, as in OBS: the Nth of one run is the Nth of the other. */
struct node_key {
	const char *name, *module, *instance;
	int32_t parent, root_tag;
	uint32_t kind, nth;
};

/* The id + 1 of a key's node; under nth 0, how many namesakes each snapshot has had so far. */
struct node_slot {
	int id;
	uint32_t namesakes[2];
};

static struct node_slot *next_namesake(struct table *index, struct node_key key, int side)
{
	struct node_slot *counter = table_get(index, &key, sizeof(key), sizeof(*counter));

	if (!counter)
		return NULL;
	key.nth = ++counter->namesakes[side];
	return table_get(index, &key, sizeof(key), sizeof(*counter));
}

static bool overflows(const struct cbt_hist *a, const struct cbt_hist *b)
{
	return a->count + b->count > FIGURE_MAX || a->sum + b->sum > FIGURE_MAX;
}

/* Each run's calls were judged by its own deadline; the stricter is the one shown. */
static void merge_budget(struct cbt_snapshot *snapshot, struct node *into, const struct node *from)
{
	uint64_t low = into->period_ns < from->period_ns ? into->period_ns : from->period_ns;
	uint64_t high = into->period_ns + from->period_ns - low;
	char text[512];

	if (low != high)
		into->shares.exact = false;
	if (low && high - low > high / 50) {
		snprintf(text, sizeof(text),
			 "the merged runs of %.300s have different periods; "
			 "the shortest is shown",
			 into->name);
		snapshot_add_warning(snapshot, text);
	}
	if (from->period_ns && from->period_ns == into->period_ns) {
		if (from->period_source && from->period_source < into->period_source)
			into->period_source = from->period_source;
	} else if (from->period_ns && from->period_ns == (low ?: high)) {
		into->period_ns = from->period_ns;
		into->period_source = from->period_source;
	}
	if (from->deadline_ns && (!into->deadline_ns || from->deadline_ns < into->deadline_ns))
		into->deadline_ns = from->deadline_ns;
	if (from->overhead_ns > into->overhead_ns)
		into->overhead_ns = from->overhead_ns;
}

/* Before the counts are added, which stand in for the groups of a side that has none. */
static bool merge_periods(struct node *into, const struct node *from)
{
	struct period_group own = node_period(into, 0);

	if (!into->periods.count && !from->periods.count)
		return true;
	if (!into->periods.count && own.count && !node_add_period_group(into, &own))
		return false;
	for (size_t i = 0; i < node_period_count(from); i++) {
		struct period_group group = node_period(from, i);

		if (group.count && !node_add_period_group(into, &group))
			return false;
	}
	return true;
}

/* Where a row is in its list, + 1. A client that has closed is no other row's. */
static size_t *row_slot(struct table *index, const struct row *row)
{
	uint64_t key[] = { row->other ? 0 : row->value, row->other };

	return table_get(index, key, sizeof(key), sizeof(size_t));
}

static bool add_row(struct cbt_snapshot *snapshot, row_list *rows, struct table *index,
		    const struct row *from)
{
	size_t unshared = 0, *slot = from->closed ? &unshared : row_slot(index, from);
	struct row *row;

	if (!slot || (!*slot && !VEC_ADD(rows)))
		return false;
	*slot = *slot ?: rows->count;
	row = &rows->items[*slot - 1];
	row->value = from->value;
	row->other = from->other;
	row->closed = from->closed;
	row->label = row->label ?: snapshot_text(snapshot, from->label);
	row->count += from->count;
	row->bytes += from->bytes;
	return hist_merge(&row->duration, &from->duration);
}

static bool merge_rows(struct cbt_snapshot *snapshot, row_list *into, const row_list *from)
{
	struct table index = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < into->count; i++) {
		size_t *slot = row_slot(&index, &into->items[i]);

		ok = slot;
		if (ok && !into->items[i].closed)
			*slot = i + 1;
	}
	VEC_EACH(row, from)
		ok = ok && add_row(snapshot, into, &index, row);
	table_free(&index);
	return ok;
}

static bool merge_series(struct series *into, const struct series *from, uint64_t offset_ns)
{
	if (from->bins.count)
		series_widen(into, from->bin_ns);
	for (size_t i = 0; i < from->bins.count; i++)
		if (!series_add(into, offset_ns + i * from->bin_ns, &from->bins.items[i]))
			return false;
	return true;
}

static int merge_node(struct cbt_snapshot *snapshot, struct node *into, const struct node *from,
		      struct cbt_error *error)
{
	bool is_new = !node_count(into) && !into->period_ns;

	if (overflows(&into->duration, &from->duration) ||
	    overflows(&into->interval, &from->interval))
		return fail(error, "the times of %s add up to over a century; merge fewer runs",
			    into->name);
	if (!node_count(into) || node_count(from))
		into->pid = !node_count(into) || into->pid == from->pid ? from->pid : 0;
	if (!merge_periods(into, from) || !node_add_counts(into, from) ||
	    !merge_rows(snapshot, &into->by_key, &from->by_key) ||
	    !merge_rows(snapshot, &into->by_client, &from->by_client) ||
	    !merge_series(&into->series, &from->series, snapshot->elapsed_ns))
		return fail_memory(error);
	if (!into->plugin.format)
		into->plugin = snapshot_plugin(snapshot, from->plugin);
	into->named |= from->named;
	into->spare = (into->spare || from->spare) && !node_count(into);
	into->keys_signed |= from->keys_signed;
	merge_budget(snapshot, into, from);
	if (is_new)
		into->shares.exact = from->shares.exact;
	return 0;
}

static int merge_indexed(struct cbt_snapshot *into, const struct cbt_snapshot *from, int *new_ids,
			 const struct partner *partners, struct table *index,
			 struct cbt_error *error)
{
	VEC_EACH(node, &into->nodes) {
		struct node_key key = { node->name,
					node->module,
					node->instance,
					node->parent,
					root_tag(into, node, NULL),
					node->kind,
					0 };
		struct node_slot *slot = next_namesake(index, key, 0);

		if (!slot)
			return fail_memory(error);
		slot->id = node->id + 1;
	}
	VEC_EACH(node, &from->nodes) {
		int parent = node->parent == NO_NODE ? NO_NODE : new_ids[node->parent];
		struct node_key key = { snapshot_text(into, node->name),
					snapshot_text(into, node->module),
					snapshot_text(into, partners[node->id].instance),
					parent,
					root_tag(from, node, partners),
					node->kind,
					0 };
		struct node_slot *slot = next_namesake(index, key, 1);

		if (!slot || (!slot->id &&
			      !snapshot_add_node(into, parent, node->kind, key.name, key.module)))
			return fail_memory(error);
		if (into->nodes.count > TREE_MAX_NODES)
			return fail(error, "together the runs have over %d callbacks; merge fewer",
				    TREE_MAX_NODES);
		new_ids[node->id] = (slot->id ?: (int)into->nodes.count) - 1;
		into->nodes.items[new_ids[node->id]].instance = key.instance;
		if (merge_node(into, &into->nodes.items[new_ids[node->id]], node, error))
			return -1;
	}
	return 0;
}

int merge_nodes(struct cbt_snapshot *into, const struct cbt_snapshot *from, int *new_ids,
		struct cbt_error *error)
{
	struct table index = { 0 };
	struct partner *partners = pair_nodes(into, from);
	int result = partners ? merge_indexed(into, from, new_ids, partners, &index, error)
			      : fail_memory(error);

	free(partners);
	table_free(&index);
	return result;
}
