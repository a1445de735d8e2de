#include "model/merge_graphs.h"

#include "model/xrun_tally.h"

/* What makes graphs, or members, the same in two runs. A member has only the first two. */
struct likeness {
	uint64_t ordinal; /* among those of its own run that are otherwise alike */
	const char *name;
	uint64_t server, rate, quantum, from_scheduler;
};

struct place {
	size_t index; /* in INTO, plus one */
	size_t alike[2];
};

enum side {
	SIDE_INTO,
	SIDE_FROM
};

/* Where the next one of that likeness goes; NULL when out of memory. */
static struct place *next_place(struct table *places, struct likeness likeness, enum side side)
{
	struct place *first = table_get(places, &likeness, sizeof(likeness), sizeof(*first));

	if (!first)
		return NULL;
	likeness.ordinal = first->alike[side]++;
	return table_get(places, &likeness, sizeof(likeness), sizeof(*first));
}

static void note_place(struct cbt_snapshot *into, struct table *places, struct likeness likeness,
		       size_t index)
{
	struct place *place = next_place(places, likeness, SIDE_INTO);

	into->out_of_memory |= !place;
	if (place)
		place->index = index + 1;
}

bool graph_add_counts(struct graph *into, const struct graph *from)
{
	into->cycles += from->cycles;
	into->xruns += from->xruns;
	into->unheard += from->unheard;
	into->missed_cycles += from->missed_cycles;
	return hist_merge(&into->duration, &from->duration);
}

bool member_add_counts(struct graph_member *into, const struct graph_member *from)
{
	into->blamed += from->blamed;
	return hist_merge(&into->wait, &from->wait) && hist_merge(&into->busy, &from->busy);
}

static struct graph_member blank_copy(struct cbt_snapshot *into, const struct graph_member *member)
{
	return (struct graph_member){ .name = snapshot_text(into, member->name),
				      .pid = member->pid,
				      .node = NO_NODE,
				      .is_driver = member->is_driver,
				      .is_async = member->is_async,
				      .tid = member->tid,
				      .priority = member->priority,
				      .policy = snapshot_text(into, member->policy) };
}

static void merge_members(struct cbt_snapshot *into, struct graph *graph, const struct graph *from,
			  const int *new_nodes)
{
	struct table places = { 0 };

	VEC_EACH(member, &graph->members)
		note_place(into, &places, (struct likeness){ .name = member->name },
			   member - graph->members.items);
	VEC_EACH(original, &from->members) {
		const char *name = snapshot_text(into, original->name);
		struct place *place =
			next_place(&places, (struct likeness){ .name = name }, SIDE_FROM);
		bool is_new = !place || !place->index;
		struct graph_member *member =
			is_new ? VEC_ADD(&graph->members) : &graph->members.items[place->index - 1];

		if (member && is_new)
			*member = blank_copy(into, original);
		into->out_of_memory |= !place || !member || !member_add_counts(member, original);
		if (member && member->pid != original->pid)
			member->pid = member->tid = 0;
		if (member && member->node == NO_NODE && original->node != NO_NODE)
			member->node = new_nodes[original->node];
	}
	table_free(&places);
}

/* At another quantum its times mean something else, so such a graph stays apart. */
static struct likeness likeness_of(struct cbt_snapshot *into, const struct graph *graph)
{
	return (struct likeness){ 0,
				  snapshot_text(into, graph->name),
				  graph->server,
				  graph->rate,
				  graph->quantum,
				  graph->from_scheduler };
}

void merge_graphs(struct cbt_snapshot *into, const struct cbt_snapshot *from, const int *new_nodes,
		  int *new_graphs)
{
	struct table places = { 0 };

	VEC_EACH(graph, &into->graphs)
		note_place(into, &places, likeness_of(into, graph), graph - into->graphs.items);
	VEC_EACH(original, &from->graphs) {
		struct likeness likeness = likeness_of(into, original);
		struct place *place = next_place(&places, likeness, SIDE_FROM);
		bool is_new = !place || !place->index;
		struct graph *graph =
			is_new ? VEC_ADD(&into->graphs) : &into->graphs.items[place->index - 1];

		if (graph && is_new)
			*graph = (struct graph){
				original->server,  likeness.name,
				original->pid,	   original->rate,
				original->quantum, .from_scheduler = original->from_scheduler
			};
		into->out_of_memory |= !place || !graph || !graph_add_counts(graph, original);
		if (!graph)
			break;
		if (graph->pid != original->pid)
			graph->pid = 0;
		xrun_tallies_merge(into, &graph->tallies, &original->tallies);
		merge_members(into, graph, original, new_nodes);
		new_graphs[original - from->graphs.items] = (int)(graph - into->graphs.items);
	}
	table_free(&places);
}
