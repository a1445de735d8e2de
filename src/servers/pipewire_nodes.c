#include "servers/pipewire_nodes.h"

#include "base/clock.h"
#include "clocks/reader.h"

#include <string.h>
#include <sys/param.h>

/* Times are the user's to forge: only those between this long ago and now are believed. */
#define OLDEST_TIME_NS (10 * SECOND)
#define LONGEST_RELAY_NS (20 * MILLISECOND)
#define ONE_STAMP_NS 100000

/* What a node is in one driver's graph. It may move to another's, and back. */
struct seat {
	struct pipewire_node *driver;
	struct live_member *member;
};

struct pipewire_node {
	struct activation_times times, seen; /* the latest, and those that have been worked on */
	struct activation_ids ids;
	uint64_t found_at;
	bool is_changed, has_left;
	struct node_name name; /* empty until it is known */

	VEC(struct seat) seats;
	struct pipewire_node *driver, *waker; /* the latest; either may be NULL */
	struct run_id run, last_run;	      /* the one under way, and the one before */
	bool is_in_run, was_asked_again;
	struct activation_times unended; /* a run that this reading has shown, without a finish */

	/* A driver's. */
	struct cycles cycles;
	uint64_t due, period, position, began_from, began_by;
};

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

static void name_seat(const struct pipewire_nodes *nodes, struct pipewire_node *node,
		      const struct seat *seat)
{
	const struct node_name *name = table_find(&nodes->names, &node->ids.node, sizeof(uint32_t));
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

static struct live_member *member_of(const struct pipewire_nodes *nodes, struct pipewire_node *node,
				     struct pipewire_node *driver)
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

static bool reaches_no_output(void *context, const struct live_member *member)
{
	struct pipewire_nodes *nodes = context;
	const struct node_name *name =
		table_find(&nodes->names, &member->source_id, sizeof(uint32_t));

	nodes->wants_links = true;
	return name && !name->is_heard && !member->is_driver;
}

static bool is_recent(uint64_t time, uint64_t now)
{
	return now - time < OLDEST_TIME_NS;
}

/* A driver that was held up runs its overdue cycles at once, and only the last of them is read. */
static uint64_t first_due(const struct pipewire_node *node, const struct graph_run_record *reading,
			  uint64_t period)
{
	uint64_t next = node->due + node->period;
	bool caught_up = node->period == period && node->ids.due >= next + period &&
			 node->ids.position > node->position + node->ids.quantum;

	return caught_up && reading->signal < next + period ? next : node->ids.due;
}

static void begin_cycle(struct pipewire_nodes *nodes, struct pipewire_node *node,
			const struct graph_run_record *reading)
{
	const struct activation_ids *ids = &node->ids;
	uint64_t period = ids->rate_numerator == 1 ? frames_to_ns(ids->quantum, ids->rate) : 0;
	uint64_t now = reading->header.at, due = MIN(ids->due, now);
	uint64_t first = MIN(first_due(node, reading, period), now);
	struct live_member *member;
	struct run *run;

	if (ids->due == node->due || !period || !is_recent(due, now) ||
	    (ids->driver && ids->driver != ids->node))
		return;
	node->due = ids->due;
	node->period = period;
	node->position = ids->position;
	if (!node->cycles.graph) {
		node->cycles =
			(struct cycles){ books_add_graph(nodes->server->host->books,
							 SERVER_PIPEWIRE, nodes->server->pid),
					 nodes->turns, reaches_no_output, .context = nodes };
		if (!node->cycles.graph || !VEC_APPEND(&nodes->drivers, &node, 1))
			return;
	}
	member = member_of(nodes, node, node);
	if (!member)
		return;
	node->cycles.graph->rate = ids->rate;
	node->cycles.graph->quantum = ids->quantum;
	node->cycles.is_freewheeling = ids->clock_flags & ACTIVATION_CLOCK_FREEWHEELS;
	node->cycles.skips_late_members = ids->driver;
	node->began_from = MAX(reading->start, due);
	node->began_by = now;
	node->run = cycles_begin(&node->cycles, member, first, node->began_from, period);
	run = cycles_find(&node->cycles, node->run);
	if (run) {
		run->end = now;
		run->tid = (int)reading->header.tid;
	}
}

static bool drives_now(const struct pipewire_node *node, uint64_t at)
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
		const struct node_name *its =
			table_find(&nodes->names, &(*driver)->ids.node, sizeof(uint32_t));

		if (name && its && its->group == name->group && drives_now(*driver, at))
			return *driver;
	}
	return NULL;
}

/*
 * A node stamps its own end and its followers' signals with one reading of the clock. But the older
 * versions pass each signal through the daemon: there it is the input that finished last.
 */
static struct pipewire_node *find_waker(const struct pipewire_nodes *nodes,
					const struct pipewire_node *node, uint64_t at)
{
	const struct node_name *name = table_find(&nodes->names, &node->ids.node, sizeof(uint32_t));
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

/* Only the newer versions say; in the others, the links do, or else whoever signals the node. */
static struct pipewire_node *find_driver(const struct pipewire_nodes *nodes,
					 const struct pipewire_node *node,
					 struct pipewire_node *waker, uint64_t at)
{
	const struct node_name *name = table_find(&nodes->names, &node->ids.node, sizeof(uint32_t));
	struct pipewire_node *linked = node->ids.driver ? NULL : linked_driver(nodes, name, at);

	if (linked)
		return linked;
	if (!node->ids.driver && waker)
		return waker->driver ?: waker;
	if (!node->ids.driver)
		return node->driver && drives_now(node->driver, at) ? node->driver : NULL;
	VEC_EACH(driver, &nodes->drivers)
		if ((*driver)->ids.node == node->ids.driver)
			return *driver;
	return NULL;
}

static struct run *run_of(const struct pipewire_node *node)
{
	return node->is_in_run ? cycles_find(&node->driver->cycles, node->run) : NULL;
}

static struct run *begin_run(struct pipewire_nodes *nodes, struct pipewire_node *node, uint64_t at)
{
	struct pipewire_node *waker = find_waker(nodes, node, at);
	struct pipewire_node *driver = find_driver(nodes, node, waker, at);
	struct live_member *member = driver ? member_of(nodes, node, driver) : NULL;
	struct run_id cause = { 0 };

	node->is_in_run = node->was_asked_again = false;
	if (!member)
		return NULL;
	if (waker == driver) {
		cause = driver->run;
	} else if (waker && waker->driver == driver) {
		cause = waker->last_run;
		at = waker->seen.finish;
	}
	member->is_async = node->ids.flags & ACTIVATION_ASYNC;
	node->waker = waker ?: node->waker;
	node->driver = driver;
	node->run = cycles_signal(&driver->cycles, member, cause, at);
	node->is_in_run = cycles_find(&driver->cycles, node->run);
	return run_of(node);
}

static void end_run(struct pipewire_node *node, struct run *run, uint64_t at)
{
	if (run)
		run->end = at;
	node->last_run = node->run;
	node->is_in_run = false;
}

/* It has finished, and the start that is stated is not that run's. */
static void infer_start(struct run *run, uint64_t finish)
{
	run->may_have_begun_earlier = true;
	run->start = finish;
}

/* START is 0 if it is unknown. */
static void add_whole_run(struct pipewire_nodes *nodes, struct pipewire_node *node, uint64_t signal,
			  uint64_t start)
{
	struct run *run = begin_run(nodes, node, signal);

	if (!run)
		return;
	run->start = start;
	if (!start)
		infer_start(run, node->times.finish);
	end_run(node, run, node->times.finish);
}

/* After all that have ended, since any of them may have signalled it. */
static void begin_unended_run(struct pipewire_nodes *nodes, struct pipewire_node *node)
{
	struct run *run =
		node->unended.signal ? begin_run(nodes, node, node->unended.signal) : NULL;

	if (run)
		run->start = node->unended.awake;
	node->unended.signal = 0;
}

/* Between two readings a late node may have ended one run and begun or even ended the next. */
static void follow_node(struct pipewire_nodes *nodes, struct pipewire_node *node)
{
	struct activation_times *now = &node->times, before = node->seen;
	struct run *run = run_of(node);
	uint64_t signal = 0, start = 0; /* of a new run */

	/* A daemon that passes a signal on stamps the node as awake, over its true start. */
	if (!node->ids.driver && now->signal - now->awake < ONE_STAMP_NS)
		now->awake = before.awake;
	if (run && !run->start) {
		run->may_have_begun_earlier |= node->was_asked_again && !node->ids.driver;
		if (now->finish > run->signal &&
		    (now->awake == before.awake || now->awake > now->finish))
			infer_start(run, now->finish);
	}
	if (now->awake != before.awake && run && !run->start) {
		run->start = now->awake;
	} else if (now->awake != before.awake) {
		if (run)
			end_run(node, run,
				now->finish >= run->start ? MIN(now->finish, now->awake)
							  : now->awake);
		node->is_in_run = false;
		signal = now->signal > before.awake ? MIN(now->signal, now->awake) : now->awake;
		start = now->awake;
	}
	if (node->is_in_run && now->finish >= now->awake &&
	    (run ? run->start : now->finish != before.finish))
		end_run(node, run, now->finish);
	if (node->is_in_run)
		node->was_asked_again |= now->signal != before.signal && run;
	if (signal && now->finish >= start) {
		add_whole_run(nodes, node, signal, start);
		signal = start = 0;
	}
	if (!signal && !node->is_in_run && now->signal > now->awake && now->signal != before.signal)
		signal = now->signal;
	/* So it is for one that another node triggers, as in a loopback. */
	if (signal && !start && now->finish >= signal) {
		add_whole_run(nodes, node, signal, 0);
		signal = 0;
	}
	node->unended = (struct activation_times){ .signal = signal, .awake = start };
	node->seen = *now;
}

/* Whoever signals a node has been worked on before it. */
static int compare_ends(const void *first, const void *second)
{
	const struct pipewire_node *const *a = first, *const *b = second;
	const struct activation_times *one = &(*a)->times, *other = &(*b)->times;

	return COMPARE(one->finish != (*a)->seen.finish ? one->finish : UINT64_MAX,
		       other->finish != (*b)->seen.finish ? other->finish : UINT64_MAX);
}

void pipewire_nodes_end_reading(struct pipewire_nodes *nodes, const struct graph_run_record *record)
{
	uint64_t now = record->header.at;

	VEC_EACH(node, &nodes->changed)
		begin_cycle(nodes, *node, record);
	VEC_SORT(&nodes->changed, compare_ends);
	VEC_EACH(each, &nodes->changed) {
		struct pipewire_node *node = *each;
		const struct activation_times *times = &node->times;
		uint64_t latest = MAX(times->signal, MAX(times->awake, times->finish));

		node->is_changed = false;
		if (node->has_left || !is_recent(latest, now + MILLISECOND))
			continue;
		nodes->made_sense = true;
		if (drives_now(node, now)) {
			node->driver = NULL;
			node->is_in_run = false;
			node->seen = *times;
		} else {
			follow_node(nodes, node);
		}
	}
	VEC_EACH(node, &nodes->changed)
		begin_unended_run(nodes, *node);
	nodes->changed.count = 0;
	VEC_EACH(driver, &nodes->drivers)
		cycles_settle(&(*driver)->cycles, now);
}

void pipewire_nodes_vacate(struct pipewire_nodes *nodes, size_t slot)
{
	struct pipewire_node *node = nodes->slots[slot];
	struct run *run = node ? run_of(node) : NULL;
	void *name = node ? table_find(&nodes->names, &node->ids.node, sizeof(uint32_t)) : NULL;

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

static void tend_run(struct pipewire_nodes *nodes, struct pipewire_node *node, uint64_t now)
{
	struct run *run = run_of(node);

	/* A node that is paused just as it is signalled never starts, and is not asked again. */
	if (run && !run->start && !node->was_asked_again && now > run->signal + SECOND / 2) {
		run->member = NULL;
		node->is_in_run = false;
	}
	if (!node->is_in_run || run)
		return;
	/* Its run has been counted as it stood, and it still keeps the graph from finishing. */
	run = begin_run(nodes, node, now);
	if (run)
		run->is_remainder = true;
	if (run && node->times.awake > node->times.finish)
		run->start = now;
}

void pipewire_nodes_tick(struct pipewire_nodes *nodes, uint64_t now)
{
	VEC_EACH(node, &nodes->all)
		tend_run(nodes, *node, now);
	VEC_EACH(driver, &nodes->drivers)
		cycles_settle(&(*driver)->cycles, now);
	for (size_t i = nodes->all.count; i--;)
		if (nodes->all.items[i]->has_left && !still_matters(nodes->all.items[i]))
			free_node(nodes, nodes->all.items[i]);
}

/* What has happened since the last reading is unknown. */
void pipewire_nodes_flush(struct pipewire_nodes *nodes)
{
	VEC_EACH(driver, &nodes->drivers)
		cycles_flush(&(*driver)->cycles, (*driver)->began_by);
	VEC_EACH(node, &nodes->all)
		(*node)->is_in_run = false;
}

void pipewire_nodes_close(struct pipewire_nodes *nodes)
{
	pipewire_nodes_flush(nodes);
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
