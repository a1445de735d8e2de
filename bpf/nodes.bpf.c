/* A node is a callback under a parent node. */
#include "common.h"

GLOBAL int announce_scope(__u64 name, __u32 pid)
{
	struct scope_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);

	if (!record)
		return -1;
	record->type = RECORD_SCOPE;
	record->pid = pid;
	record->name = name;
	bpf_probe_read_user_str(record->text, sizeof(record->text), (void *)name);
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	return 0;
}

static __always_inline void set_expectations(struct node_entry *node)
{
	struct pointer_key key = { .pointer = node->name, .pid = node->pid };
	__u64 *period;

	if (node->callback != SCOPE_CALLBACK_ID) {
		node->period = AT(state.callbacks, node->callback).period;
		node->deadline = AT(state.callbacks, node->callback).deadline;
		return;
	}
	announce_scope(node->name, node->pid);
	period = bpf_map_lookup_elem(&scope_periods, &key);
	if (period && node->parent == NONE)
		node->period = node->deadline = *period;
}

GLOBAL __u32 find_node(__u32 parent, __u32 callback, __u64 name, __u32 pid)
{
	struct node_key key = { .name = name, .parent = parent, .callback = callback };
	struct node_entry *node;
	__u32 *known, id;

	if (callback == OWN_CALLBACK_ID)
		return OWN_NODE;
	if (callback == SCOPE_CALLBACK_ID)
		key.owner = pid;
	known = bpf_map_lookup_elem(&node_ids, &key);
	if (known)
		return *known;
	if (state.node_count >= OWN_NODE)
		return NONE;
	id = ADD(state.node_count, 1);
	if (id >= OWN_NODE)
		return NONE;
	node = &AT(state.nodes, id);
	node->name = name;
	node->parent = parent;
	node->callback = callback;
	node->pid = pid;
	node->first_start = bpf_ktime_get_ns();
	set_expectations(node);
	ADD(node->ready, 1);
	/* If another thread was first, ours stays empty and is never reported. */
	bpf_map_update_elem(&node_ids, &key, &id, BPF_NOEXIST);
	known = bpf_map_lookup_elem(&node_ids, &key);
	return known ? *known : id;
}
