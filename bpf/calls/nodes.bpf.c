/* A node is a callback, or one instance of it, under a parent node. */
#include "calls/calls.h"
#include "ring.h"

MAP(node_ids, HASH, struct node_key, __u32, MAX_NODES, 0);

struct node_table nodes = { 0 };

static __always_inline void announce_instance(const struct node_entry *node, bool is_scope)
{
	struct instance_record *record = RESERVE(instance);

	if (!record)
		return;
	record->instance = node->instance;
	record->callback = node->callback;
	record->text[0] = '\0';
	if (is_scope)
		bpf_probe_read_user_str(record->text, sizeof(record->text), (void *)node->instance);
	submit(&record->header, AT_ONCE);
}

static __always_inline void set_pace(struct node_entry *node, const struct callback_setup *setup)
{
	struct pointer_key key = { .pointer = node->instance, .pid = node->pid };
	bool is_root = node->parent == NONE;
	__u64 *declared = is_root && setup->flags & CALLS_ARE_SCOPES
				  ? bpf_map_lookup_elem(&scope_periods, &key)
				  : NULL;

	node->pace = declared ? (struct pace){ *declared, *declared } : setup->pace;
	node->infers_period = is_root && !declared && setup->flags & CALLS_INFER_PERIOD;
}

static __always_inline __u32 add_node(const struct node_key *key, __u32 pid,
				      const struct callback_setup *setup)
{
	struct node_entry *node;
	__u32 id;

	if (nodes.count >= MAX_NODES)
		return NONE;
	id = ADD(nodes.count, 1);
	if (id >= MAX_NODES)
		return NONE;
	node = &AT(nodes.entries, id);
	node->instance = key->instance;
	node->parent = key->parent;
	node->callback = key->callback;
	node->pid = pid;
	node->has_other_instances = key->owner == NONE;
	node->first_start = bpf_ktime_get_ns();
	set_pace(node, setup);
	ADD_IN_ORDER(node->ready, 1);
	if (settings.reads_arguments && setup->flags & CALLS_HAVE_INSTANCE)
		announce_instance(node, setup->flags & CALLS_ARE_SCOPES);
	return id;
}

GLOBAL __u32 find_node(__u32 parent, __u32 callback, __u64 instance, __u32 pid)
{
	struct node_key key = { .instance = instance, .parent = parent, .callback = callback };
	const struct callback_setup *setup = &AT(control.callbacks, callback);
	struct node_entry *node;
	__u32 *known, id;

	if (setup->flags & CALLS_HAVE_INSTANCE)
		key.owner = pid;
	known = bpf_map_lookup_elem(&node_ids, &key);
	if (!known && nodes.count >= MAX_INSTANCE_NODES &&
	    (setup->flags & (CALLS_HAVE_INSTANCE | CALLS_ARE_SCOPES)) == CALLS_HAVE_INSTANCE) {
		key.instance = 0;
		key.owner = NONE;
		known = bpf_map_lookup_elem(&node_ids, &key);
	}
	if (!known) {
		id = add_node(&key, pid, setup);
		if (id == NONE)
			return NONE;
		/* If another thread was first, ours stays empty and is never reported. */
		bpf_map_update_elem(&node_ids, &key, &id, BPF_NOEXIST);
		known = bpf_map_lookup_elem(&node_ids, &key);
		if (!known)
			return id;
	}
	node = &AT(nodes.entries, *known);
	if (node->pid != pid)
		node->spans_processes = true;
	return *known;
}
