#include "servers/pipewire_signals.h"

#include "base/clock.h"

#define LONGEST_RELAY_NS (20 * MILLISECOND)

bool pipewire_drives_at(const struct pipewire_node *node, uint64_t at)
{
	return node->cycles.graph && (node->ids.driver ? node->ids.driver == node->ids.node
						       : node->began_by + SECOND / 4 > at);
}

static bool began_cycle_at(const struct pipewire_node *node, uint64_t at)
{
	return node->began_from <= at && at <= node->began_by;
}

static bool finished_before(const struct pipewire_node *node, uint64_t at, uint64_t within)
{
	return node->driver && at - node->seen.finish <= within;
}

/* Nodes that are linked have one driver. NULL if the links lead to none. */
static struct pipewire_node *linked_driver(const struct pipewire_nodes *nodes,
					   const struct node_name *name, uint64_t at)
{
	VEC_EACH(driver, &nodes->drivers) {
		const struct node_name *its = pipewire_name_of(nodes, (*driver)->ids.node);

		if (name && its && its->group == name->group && pipewire_drives_at(*driver, at))
			return *driver;
	}
	return NULL;
}

/*
 * A node stamps its own end and its followers' signals with one reading of the clock. But the older
 * versions pass each signal through the daemon: there it is the input that finished last.
 */
struct pipewire_node *pipewire_find_waker(const struct pipewire_nodes *nodes,
					  const struct pipewire_node *node, uint64_t at)
{
	const struct node_name *name = pipewire_name_of(nodes, node->ids.node);
	uint64_t relay = node->ids.driver ? 0 : LONGEST_RELAY_NS;
	struct pipewire_node *last = node->waker, *found = NULL;
	bool has_inputs = name && name->input_count;

	if (last && (finished_before(last, at, 0) || began_cycle_at(last, at) ||
		     (has_inputs && name->input_count == 1 && name->inputs[0] == last->ids.node &&
		      finished_before(last, at, relay))))
		return last;
	VEC_EACH(driver, &nodes->drivers)
		if (began_cycle_at(*driver, at))
			found = *driver;
	if (found && !has_inputs)
		relay = 0;
	VEC_EACH(other, &nodes->all) {
		if (*other == node || !finished_before(*other, at, relay) ||
		    (has_inputs && at != (*other)->seen.finish &&
		     !node_may_have_input(name, (*other)->ids.node)) ||
		    (found && (*other)->seen.finish < found->began_from))
			continue;
		found = *other;
		relay = at - found->seen.finish;
	}
	return found;
}

/* Whether its latest cycle could have signalled a node at that time. */
static bool is_in_cycle(const struct pipewire_node *driver, uint64_t at)
{
	return at <= driver->began_by + driver->period;
}

/* The links may be from before a move to another driver. */
static bool has_moved(const struct node_name *name, const struct pipewire_node *linked,
		      const struct pipewire_node *waker, uint64_t at)
{
	if (waker && waker->driver)
		return node_may_have_input(name, waker->ids.node);
	return !is_in_cycle(linked, at) ||
	       (waker && !name->input_count && !began_cycle_at(linked, at));
}

/* Only the newer versions say; in the others, the links do, or else whoever signals the node. */
struct pipewire_node *pipewire_find_driver(const struct pipewire_nodes *nodes,
					   const struct pipewire_node *node,
					   struct pipewire_node *waker, uint64_t at)
{
	const struct node_name *name = pipewire_name_of(nodes, node->ids.node);
	struct pipewire_node *linked = node->ids.driver ? NULL : linked_driver(nodes, name, at);

	if (linked && !has_moved(name, linked, waker, at))
		return linked;
	if (!node->ids.driver && waker)
		return waker->driver ?: waker;
	if (!node->ids.driver)
		return node->driver && is_in_cycle(node->driver, at) ? node->driver : NULL;
	VEC_EACH(driver, &nodes->drivers)
		if ((*driver)->ids.node == node->ids.driver)
			return *driver;
	return NULL;
}
