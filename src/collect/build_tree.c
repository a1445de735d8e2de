#include "collect/build_tree.h"

static enum node_kind kind_of(const struct callback *callback)
{
	switch (callback->kind) {
	case CALLBACK_FUNCTION:
		break;
	case CALLBACK_SPAN:
		return NODE_SPAN;
	case CALLBACK_CYCLE:
		return NODE_CYCLE;
	case CALLBACK_THREAD:
		return NODE_THREAD;
	case CALLBACK_SYSCALL:
		return NODE_SYSCALL;
	case CALLBACK_SCOPE:
		return NODE_SCOPE;
	}
	return callback->stage.call ? NODE_STAGE : NODE_FUNCTION;
}

static void set_period(struct node *node, struct pace pace, enum period_source source)
{
	node->period_ns = pace.period;
	node->deadline_ns = pace.deadline;
	node->period_source = pace.period ? source : PERIOD_NONE;
}

static struct node *add_node(struct builder *builder, int parent, const struct callback *callback,
			     const char *name)
{
	struct module *module = names_its_nodes(callback) ? NULL : callback->module;
	struct node *node = snapshot_add_node(builder->snapshot, parent, kind_of(callback), name,
					      name_module(&builder->names, module));

	if (!namer_check(&builder->names, node))
		return NULL;
	set_period(node, pace_for(callback, callback->period_ns),
		   callback->period_inferred ? PERIOD_INFERRED : PERIOD_GIVEN);
	node->named = callback->named;
	node->withdrawn = callback->withdrawn;
	node->serves_network = callback->serves_network;
	node->has_bytes = callback->bytes.wanted;
	node->keys_signed = callback->key.is_signed;
	return node;
}

static void add_rows(struct builder *builder, const struct callback *callback,
		     const struct table *totals, row_list *rows)
{
	TABLE_EACH(const struct total, total, totals) {
		const struct tally_key *key = table_key(total);
		struct row *row = NAMER_ADD(&builder->names, rows);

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

/* Returns the period of most calls, or 0. The groups stay only if there are several periods. */
static uint64_t group_by_period(struct builder *builder, const struct node_totals *counted,
				struct node *node)
{
	struct period_group most = { 0 };
	size_t periods = 0;

	VEC_EACH(load, &counted->loads)
		builder->snapshot->out_of_memory |= !node_add_period_group(node, &load->calls);
	VEC_EACH(group, &node->periods) {
		periods += group->period_ns != 0;
		if (group->period_ns && group->count > most.count)
			most = *group;
	}
	if (periods < 2)
		VEC_FREE(&node->periods);
	return most.period_ns;
}

/* The pace of most calls, if any had one. It is declared if that of nearly all was. */
static void set_streams_period(struct builder *builder, const struct node_totals *counted,
			       struct node *node)
{
	uint64_t period = group_by_period(builder, counted, node), declared = 0, inferred = 0;
	const struct stream_load *most = NULL;

	VEC_EACH(load, &counted->loads) {
		if (!load->calls.period_ns)
			continue;
		*(load->is_declared ? &declared : &inferred) += load->calls.count;
		if (period_is_near(load->calls.period_ns, period) &&
		    (!most || load->calls.count > most->calls.count))
			most = load;
	}
	if (most)
		set_period(node, (struct pace){ most->calls.period_ns, most->deadline_ns },
			   declared > 9 * inferred ? PERIOD_DECLARED : PERIOD_INFERRED);
}

static void fill_node(struct builder *builder, uint32_t id, const struct callback *callback,
		      struct node *node)
{
	const struct node_facts *facts = &builder->recording->nodes.items[id];
	const struct node_totals *counted = builder->recording->measured->nodes[id];
	struct pace pace = facts->entry.pace;

	builder->node_ids[id] = node->id;
	node->pid = facts->entry.spans_processes ? 0 : (int)facts->entry.pid;
	if (facts->entry.infers_period && facts->latest_pace.period)
		pace = facts->latest_pace;
	else if (!pace.deadline)
		pace = pace_for(callback, pace.period);
	if (pace.period)
		set_period(node, pace, facts->period_source);
	if (facts->entry.infers_period && counted)
		set_streams_period(builder, counted, node);
	if (!counted)
		return;
	if (facts->calls)
		node->overhead_ns = facts->entry.cost_ns / facts->calls;
	builder->snapshot->out_of_memory |= !node_add_counts(node, &counted->counts);
	if (!facts->shares_exact)
		node->shares = (struct period_shares){ 0 };
	node->shares.exact = facts->shares_exact;
	if (!node->series.bin_ns) {
		node->series.bin_ns = counted->counts.series.bin_ns;
		builder->snapshot->out_of_memory |=
			!VEC_APPEND_ALL(&node->series.bins, &counted->counts.series.bins);
	}
	add_rows(builder, callback, &counted->keys, &node->by_key);
	add_rows(builder, callback, &counted->clients, &node->by_client);
}

/* A scope that got its name only at its end is one node with the scope of that name. */
static struct node *find_same_scope(struct builder *builder, uint32_t id, int parent)
{
	const struct node_facts *nodes = builder->recording->nodes.items;

	for (uint32_t other = 0; other < id; other++) {
		int placed = builder->node_ids[other];

		if (placed != NO_NODE && nodes[other].entry.callback == nodes[id].entry.callback &&
		    nodes[other].entry.pid == nodes[id].entry.pid &&
		    node_instance(&nodes[other]) == node_instance(&nodes[id]) &&
		    builder->snapshot->nodes.items[placed].parent == parent)
			return &builder->snapshot->nodes.items[placed];
	}
	return NULL;
}

static void place_node(struct builder *builder, uint32_t id)
{
	const struct recording *recording = builder->recording;
	const struct node_facts *facts = &recording->nodes.items[id];
	const struct callback *callback = &recording->callbacks.items[facts->entry.callback];
	bool is_root = facts->entry.parent == NONE, is_scope = callback->kind == CALLBACK_SCOPE;
	int parent = is_root ? NO_NODE : builder->node_ids[facts->entry.parent];
	struct node *node = is_scope ? find_same_scope(builder, id, parent) : NULL;

	if ((!is_root && parent == NO_NODE) ||
	    (is_scope && node_is_leftover(&recording->nodes, id)))
		return;
	node = node ?: add_node(builder, parent, callback, node_label(facts, callback));
	if (!node)
		return;
	if (callback->instance.wanted && !names_its_nodes(callback))
		node->instance =
			snapshot_text(builder->snapshot, node_instance_text(facts, callback).text);
	fill_node(builder, id, callback, node);
}

static struct callback callback_of_unmatched(const struct spec *spec)
{
	return (struct callback){ .name = spec->text,
				  .kind = spec->kind == SPEC_CYCLE    ? CALLBACK_CYCLE
					  : spec->kind == SPEC_THREAD ? CALLBACK_THREAD
								      : CALLBACK_FUNCTION };
}

static void add_idle_root(struct builder *builder, const struct idle_root *root)
{
	const struct roster *roster = &builder->recording->roster;
	const struct callback callback =
		root->spec ? callback_of_unmatched(root->spec)
			   : builder->recording->callbacks.items[root->callback];
	struct node *node = add_node(builder, NO_NODE, &callback, callback.name);

	if (!node)
		return;
	node->spare = root->spare;
	node->pid = roster->processes.count == 1 ? roster->processes.items[0].pid : callback.pid;
}

/* Roots come in the order of their callbacks; scopes and children as they were first seen. */
void build_tree(struct builder *builder)
{
	const struct recording *recording = builder->recording;
	const struct node_list *nodes = &recording->nodes;
	size_t idle = 0;

	for (uint32_t index = 0; index < recording->callbacks.count; index++) {
		if (idle < recording->idle_roots.count &&
		    recording->idle_roots.items[idle].callback == (int)index)
			add_idle_root(builder, &recording->idle_roots.items[idle++]);
		if (recording->callbacks.items[index].kind == CALLBACK_SCOPE)
			continue;
		for (uint32_t id = 0; id < nodes->count; id++)
			if (recording->shown[id] && nodes->items[id].entry.callback == index &&
			    nodes->items[id].entry.parent == NONE)
				place_node(builder, id);
	}
	while (idle < recording->idle_roots.count)
		add_idle_root(builder, &recording->idle_roots.items[idle++]);
	for (uint32_t id = 0; id < nodes->count; id++)
		if (recording->shown[id] && builder->node_ids[id] == NO_NODE)
			place_node(builder, id);
}
