#include "servers/pipewire_nodes.h"

#include <string.h>

void pipewire_nodes_add(struct pipewire_nodes *nodes, const struct activation_record *record)
{
	struct pipewire_node **slot = &nodes->slots[record->index % MAX_ACTIVATIONS], *node = *slot;

	if (!node) {
		node = calloc(1, sizeof(*node));
		if (!node || !VEC_APPEND(&nodes->all, &node, 1)) {
			free(node);
			return;
		}
		*node = (struct pipewire_node){ record->times, record->times, record->ids,
						nodes->filled_at[slot - nodes->slots],
						.due = record->ids.due };
		*slot = node;
	}
	/* Its address has gone to something else, which the next look at the mappings will show. */
	if (record->ids.node != node->ids.node)
		return;
	node->times = record->times;
	node->ids = record->ids;
	node->is_changed = node->is_changed || VEC_APPEND(&nodes->changed, &node, 1);
}

struct node_name *pipewire_name_of(const struct pipewire_nodes *nodes, uint32_t id)
{
	return table_find(&nodes->names, &id, sizeof(id));
}

static void name_seat(const struct pipewire_nodes *nodes, struct pipewire_node *node,
		      const struct seat *seat)
{
	const struct node_name *name = pipewire_name_of(nodes, node->ids.node);
	struct live_graph *graph = seat->driver->cycles.graph;
	pid_t pid;

	/* In an answer from before its time, its id may be an earlier node's. */
	if (name && !node->has_left && node->found_at <= nodes->asked_at)
		node->name = *name;
	if (!*node->name.name)
		snprintf(node->name.name, sizeof(node->name.name), "node %u", node->ids.node);
	pid = nodes->shares_our_pids ? node->name.pid : 0;
	server_name_member(nodes->server, graph, seat->member, node->name.name,
			   node->name.client < 0 || seat->driver == node ? nodes->server->pid
									 : pid);
	if (seat->driver == node)
		memcpy(graph->name, seat->member->name, sizeof(graph->name));
}

struct live_member *pipewire_member_of(const struct pipewire_nodes *nodes,
				       struct pipewire_node *node, struct pipewire_node *driver)
{
	struct seat seat = { driver, NULL };

	VEC_EACH(taken, &node->seats)
		if (taken->driver == driver)
			return taken->member;
	seat.member = books_add_member(driver->cycles.graph);
	if (!VEC_APPEND(&node->seats, &seat, 1) || !seat.member)
		return NULL;
	seat.member->is_driver = node == driver;
	seat.member->source_id = node->ids.node;
	name_seat(nodes, node, &seat);
	return seat.member;
}

struct run *pipewire_run_of(const struct pipewire_node *node)
{
	return node->is_in_run ? cycles_find(&node->driver->cycles, node->run) : NULL;
}

void pipewire_nodes_vacate(struct pipewire_nodes *nodes, size_t slot)
{
	struct pipewire_node *node = nodes->slots[slot];
	struct run *run = node ? pipewire_run_of(node) : NULL;
	struct node_name *name = node ? pipewire_name_of(nodes, node->ids.node) : NULL;

	if (run)
		run->member = NULL;
	if (name)
		table_remove(&nodes->names, name);
	if (node) {
		node->has_left = true;
		node->is_in_run = false;
	}
	nodes->slots[slot] = NULL;
}

void pipewire_nodes_rename(struct pipewire_nodes *nodes)
{
	VEC_EACH(node, &nodes->all)
		VEC_EACH(seat, &(*node)->seats)
			if (seat->member)
				name_seat(nodes, *node, seat);
}

static bool still_matters(const struct pipewire_node *node)
{
	VEC_EACH(seat, &node->seats)
		if (seat->member && cycles_involve(&seat->driver->cycles, seat->member))
			return true;
	return node->is_changed;
}

static void free_node(struct pipewire_nodes *nodes, struct pipewire_node *node)
{
	VEC_EACH(seat, &node->seats)
		if (seat->member)
			books_member_left(seat->driver->cycles.graph, seat->member);
	VEC_KEEP(other, &nodes->all, *other != node);
	VEC_KEEP(other, &nodes->drivers, *other != node);
	VEC_EACH(each, &nodes->all) {
		struct pipewire_node *other = *each;

		VEC_KEEP(seat, &other->seats, seat->driver != node);
		other->waker = other->waker == node ? NULL : other->waker;
		other->is_in_run &= other->driver != node;
		other->driver = other->driver == node ? NULL : other->driver;
	}
	if (node->cycles.graph)
		books_end_graph(node->cycles.graph);
	cycles_free(&node->cycles);
	VEC_FREE(&node->seats);
	free(node);
}

void pipewire_nodes_forget_departed(struct pipewire_nodes *nodes)
{
	for (size_t i = nodes->all.count; i--;)
		if (nodes->all.items[i]->has_left && !still_matters(nodes->all.items[i]))
			free_node(nodes, nodes->all.items[i]);
}

void pipewire_nodes_close(struct pipewire_nodes *nodes)
{
	/* Members that stayed to the end have not left, and keep their own counts. */
	VEC_EACH(node, &nodes->all)
		if (!(*node)->has_left)
			(*node)->seats.count = 0;
	while (nodes->all.count)
		free_node(nodes, nodes->all.items[nodes->all.count - 1]);
	VEC_FREE(&nodes->all);
	VEC_FREE(&nodes->changed);
	VEC_FREE(&nodes->drivers);
	table_free(&nodes->names);
}
