#include "trace/builder.h"

#include <string.h>

static uint32_t node_limit(const struct builder *builder)
{
	uint32_t count = LOAD(builder->trace->kernel->state->node_count);

	return count < MAX_NODES ? count : MAX_NODES;
}

static struct node *add_node(struct builder *builder, int parent, const struct callback *callback,
			     const char *scope)
{
	static const enum node_kind kinds[] = { [CALLBACK_FUNCTION] = NODE_FUNCTION,
						[CALLBACK_SPAN] = NODE_SPAN,
						[CALLBACK_CYCLE] = NODE_CYCLE,
						[CALLBACK_THREAD] = NODE_THREAD };
	struct node *node;

	if (!callback)
		return builder_check(builder, snapshot_add_node(builder->snapshot, parent,
								NODE_SCOPE, scope, NULL));
	node = snapshot_add_node(builder->snapshot, parent, kinds[callback->kind], callback->name,
				 name_module(builder, callback->module));
	if (!builder_check(builder, node))
		return NULL;
	node->period_ns = callback->period_ns;
	if (node->period_ns)
		node->period_source = callback->period_inferred ? PERIOD_INFERRED : PERIOD_GIVEN;
	node->deadline_ns = deadline_for(callback, callback->period_ns);
	node->has_bytes = callback->bytes.wanted;
	node->keys_signed = callback->key.is_signed;
	return node;
}

static void add_rows(struct builder *builder, const struct callback *callback,
		     const struct table *totals, row_list *rows)
{
	TABLE_EACH(const struct total, total, totals) {
		const struct tally_key *key = table_key(total);
		struct row *row = BUILDER_ADD(builder, rows);

		if (!row)
			return;
		row->value = key->value;
		row->other = key->what == NONE;
		row->closed = total->closed && !row->other;
		row->count = total->count;
		row->bytes = total->bytes;
		if (key->type == TALLY_KEY && !row->other && callback->scheme &&
		    callback->scheme->label)
			row->label = snapshot_text(builder->snapshot,
						   callback->scheme->label(key->value));
		builder->snapshot->out_of_memory |= !hist_merge(&row->duration, &total->duration);
	}
}

static void fill_node(struct builder *builder, uint32_t id, struct node *node)
{
	const struct cbt_trace *trace = builder->trace;
	const struct node_entry *entry = &trace->kernel->state->nodes[id];
	const struct ledger_node *counted = builder->ledger->nodes[id];
	const struct callback *callback = callback_of(trace, entry);

	builder->node_ids[id] = node->id;
	if (entry->period || entry->deadline) {
		node->period_ns = entry->period;
		node->deadline_ns = entry->deadline;
	}
	if (!counted)
		return;
	builder->snapshot->out_of_memory |= !node_add_counts(node, &counted->counts);
	if (trace->nodes[id]) {
		if (node->period_ns)
			node->period_source =
				trace->nodes[id]->period_inferred ? PERIOD_INFERRED : PERIOD_GIVEN;
		node->shares.exact = trace->nodes[id]->shares_exact;
	}
	if (!node->shares.exact)
		node->shares = (struct period_shares){ 0 };
	if (!node->series.bin_ns) {
		node->series.bin_ns = counted->counts.series.bin_ns;
		VEC_EACH(bin, &counted->counts.series.bins) {
			struct series_bin *copy = BUILDER_ADD(builder, &node->series.bins);

			if (copy)
				*copy = *bin;
		}
	}
	if (callback) {
		add_rows(builder, callback, &counted->keys, &node->by_key);
		add_rows(builder, callback, &counted->clients, &node->by_client);
	}
}

/* A scope that got its name only at its end is one node with the scope of that name. */
static struct node *find_same_scope(struct builder *builder, uint32_t id, int parent)
{
	const struct node_entry *nodes = builder->trace->kernel->state->nodes;

	for (uint32_t other = 0; other < id; other++) {
		int placed = builder->node_ids[other];

		if (placed != NO_NODE && nodes[other].callback == SCOPE_CALLBACK_ID &&
		    nodes[other].pid == nodes[id].pid &&
		    scope_identity(&nodes[other]) == scope_identity(&nodes[id]) &&
		    builder->snapshot->nodes.items[placed].parent == parent)
			return &builder->snapshot->nodes.items[placed];
	}
	return NULL;
}

static void place_node(struct builder *builder, uint32_t id)
{
	const struct node_entry *entry = &builder->trace->kernel->state->nodes[id];
	const struct callback *callback = callback_of(builder->trace, entry);
	int parent = entry->parent == NONE ? NO_NODE : builder->node_ids[entry->parent];
	struct node *node = NULL;

	if ((entry->parent != NONE && parent == NO_NODE) || scope_is_leftover(builder->trace, id))
		return;
	if (!callback)
		node = find_same_scope(builder, id, parent);
	if (!node)
		node = add_node(builder, parent, callback,
				callback ? NULL : scope_name(builder->trace, entry));
	if (node)
		fill_node(builder, id, node);
}

/* Those with something to show, in this ledger or the run's, and their ancestors. */
static void find_shown(const struct builder *builder, uint32_t limit, bool *shown,
		       bool *callback_ran)
{
	const struct cbt_trace *trace = builder->trace;

	VEC_EACH(open, &trace->unfinished)
		shown[open->node] = true;
	for (uint32_t id = limit; id--;) {
		const struct node_entry *entry = &trace->kernel->state->nodes[id];

		shown[id] |= builder->ledger->nodes[id] || trace->total->nodes[id];
		if (shown[id] && entry->parent != NONE)
			shown[entry->parent] = true;
		if (shown[id] && entry->callback < MAX_CALLBACKS)
			callback_ran[entry->callback] = true;
	}
}

static void add_roots_of(struct builder *builder, uint32_t index, uint32_t limit, const bool *shown)
{
	const struct node_entry *nodes = builder->trace->kernel->state->nodes;

	for (uint32_t id = 0; id < limit; id++)
		if (shown[id] && nodes[id].callback == index && nodes[id].parent == NONE)
			place_node(builder, id);
}

void build_tree(struct builder *builder)
{
	const struct plan *plan = builder->trace->plan;
	bool shown[MAX_NODES] = { 0 }, callback_ran[MAX_CALLBACKS] = { 0 };
	bool spare[MAX_CALLBACKS] = { 0 };
	uint32_t limit = node_limit(builder);
	const struct spec *unmatched;

	find_shown(builder, limit, shown, callback_ran);
	plan_find_spare(plan, callback_ran, spare);
	for (uint32_t i = 0; i < plan->callbacks.count; i++) {
		struct node *idle = NULL;

		if (callback_ran[i])
			add_roots_of(builder, i, limit, shown);
		else if (!plan->callbacks.items[i].optional)
			idle = add_node(builder, NO_NODE, &plan->callbacks.items[i], NULL);
		if (idle)
			idle->spare = spare[i];
	}
	for (size_t i = 0; (unmatched = plan_unmatched_spec(plan, i)); i++) {
		struct callback never = { .name = unmatched->text,
					  .kind = unmatched->kind == SPEC_CYCLE ? CALLBACK_CYCLE
						  : unmatched->kind == SPEC_THREAD
							  ? CALLBACK_THREAD
							  : CALLBACK_FUNCTION };

		add_node(builder, NO_NODE, &never, NULL);
	}
	for (uint32_t id = 0; id < limit; id++)
		if (shown[id] && builder->node_ids[id] == NO_NODE)
			place_node(builder, id);
}
