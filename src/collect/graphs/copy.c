#include "collect/graphs/copy.h"

#include "collect/builder.h"
#include "collect/graphs/tally.h"
#include "model/xrun_tally.h"
#include "process/threads.h"

#include <string.h>

/* Makes a shallow copy a deep one. */
static void own_hist(struct cbt_snapshot *snapshot, struct cbt_hist *hist)
{
	struct cbt_hist original = *hist;

	*hist = (struct cbt_hist){ 0 };
	snapshot->out_of_memory |= !hist_merge(hist, &original);
}

static struct graph_member *add_member(struct cbt_snapshot *snapshot, struct graph *graph,
				       struct graph_member member)
{
	struct graph_member *added = VEC_ADD(&graph->members);

	snapshot->out_of_memory |= !added;
	if (!added)
		return NULL;
	*added = member;
	added->name = snapshot_text(snapshot, member.name);
	added->policy = snapshot_text(snapshot, member.policy);
	own_hist(snapshot, &added->wait);
	own_hist(snapshot, &added->busy);
	return added;
}

/* Without its members. */
static struct graph *add_graph(struct cbt_snapshot *snapshot, struct graph graph)
{
	struct graph *added = VEC_ADD(&snapshot->graphs);

	snapshot->out_of_memory |= !added;
	if (!added)
		return NULL;
	*added = graph;
	added->name = snapshot_text(snapshot, graph.name);
	memset(&added->members, 0, sizeof(added->members));
	own_hist(snapshot, &added->duration);
	added->tallies = (xrun_tallies){ 0 };
	xrun_tallies_merge(snapshot, &added->tallies, &graph.tallies);
	return added;
}

static int compare_members(const void *first, const void *second)
{
	const struct live_member *const *a = first, *const *b = second;

	return COMPARE((*a)->usual_offset, (*b)->usual_offset)
		       ?: COMPARE((*a)->serial, (*b)->serial);
}

static void copy_graph(struct cbt_snapshot *snapshot, const struct live_graph *live, enum book book)
{
	VEC(struct live_member *) members = { 0 };
	struct graph *graph = add_graph(snapshot, live->counts[book]);

	if (!graph)
		return;
	graph->server = live->server;
	graph->name = snapshot_text(snapshot, live->name);
	graph->pid = live->pid;
	graph->rate = live->rate;
	graph->quantum = live->quantum;
	graph->from_scheduler = live->from_scheduler;
	snapshot->out_of_memory |= !VEC_APPEND_ALL(&members, &live->members);
	VEC_SORT(&members, compare_members);
	VEC_EACH(each, &members) {
		const struct live_member *member = *each;
		const struct graph_member *window = &member->counts[BOOK_OF_WINDOW];
		struct graph_member counts = member->counts[book], *added;

		counts.name = member->name;
		counts.pid = member->pid;
		counts.node = NO_NODE;
		counts.is_driver = member->is_driver;
		counts.is_async = member->is_async;
		counts.tid = (int)member->thread.tid;
		counts.policy = counts.tid ? policy_name(member->thread.policy) : NULL;
		counts.priority = member->thread.priority;
		if (!counts.busy.count && !window->busy.count && !counts.blamed)
			continue;
		added = add_member(snapshot, graph, counts);
		if (added && book == BOOK_OF_RUN)
			snapshot->out_of_memory |= !add_member_times(added, window);
		if (*member->comm)
			snapshot_add_process(snapshot, member->pid, member->comm,
					     member->is_driver ? NULL : member->name);
	}
	VEC_FREE(&members);
}

static void copy_glitch(struct copied_books *copy, const struct kept_glitch *kept)
{
	struct cbt_snapshot *snapshot = copy->figures;
	struct glitch *glitch = VEC_ADD(&snapshot->glitches);

	snapshot->out_of_memory |= !glitch || !VEC_APPEND(&copy->chains, &kept->chain, 1);
	if (!glitch)
		return;
	*glitch = kept->glitch;
	glitch->graph = (int)snapshot->graphs.count - 1;
	VEC_EACH(original, &kept->steps) {
		struct glitch_step step = original->step;

		step.name = snapshot_text(snapshot, original->name);
		snapshot->out_of_memory |= !VEC_APPEND(&glitch->path, &step, 1);
	}
}

bool books_copy(struct books *books, enum book book, struct copied_books *copy)
{
	copy->figures = snapshot_new();
	if (!copy->figures)
		return false;
	VEC_EACH(each, &books->graphs) {
		struct live_graph *graph = *each;

		if (!graph->counts[book].cycles && !graph->counts[book].xruns &&
		    !graph->has_streams)
			continue;
		VEC_EACH(member, &graph->members)
			tally_member(graph, *member);
		copy_graph(copy->figures, graph, book);
		VEC_EACH(glitch, &books->glitches[book])
			if (glitch->graph == graph->serial)
				copy_glitch(copy, glitch);
	}
	return !copy->figures->out_of_memory && !books->out_of_memory;
}

void copied_books_free(struct copied_books *copy)
{
	snapshot_free(copy->figures);
	VEC_FREE(&copy->chains);
}

/* The one root of that process that has a period, if it has only one. */
static int node_of(const struct cbt_snapshot *snapshot, int pid)
{
	int found = NO_NODE;

	CHILD_EACH(root, snapshot, NO_NODE) {
		if (!pid || root->pid != pid || !root->period_ns)
			continue;
		if (found != NO_NODE)
			return NO_NODE;
		found = root->id;
	}
	return found;
}

static void build_graph(struct cbt_snapshot *snapshot, const struct graph *original)
{
	struct graph *graph = add_graph(snapshot, *original);

	VEC_EACH(each, &original->members) {
		struct graph_member member = *each;

		member.node = node_of(snapshot, member.pid);
		if (graph)
			add_member(snapshot, graph, member);
	}
}

static void build_glitch(struct builder *builder, const struct glitch *original,
			 const struct kept_chain *chain)
{
	struct glitch *glitch = NAMER_ADD(&builder->names, &builder->snapshot->glitches);

	if (!glitch)
		return;
	*glitch = *original;
	glitch->at_ns = since_start(builder, original->at_ns);
	memset(&glitch->path, 0, sizeof(glitch->path));
	builder->snapshot->out_of_memory |= !VEC_APPEND_ALL(&glitch->path, &original->path);
	VEC_EACH(step, &glitch->path) {
		step->name = snapshot_text(builder->snapshot, step->name);
		step->start_ns = since_start(builder, step->start_ns);
	}
	build_chain(builder, chain, &glitch->chain);
}

static int compare_glitches(const void *first, const void *second)
{
	const struct glitch *a = first, *b = second;

	return COMPARE(b->over_ns, a->over_ns) ?: COMPARE(a->at_ns, b->at_ns);
}

void build_graphs(struct builder *builder)
{
	const struct copied_books *copy = &builder->recording->books;

	if (!copy->figures)
		return;
	VEC_EACH(process, &copy->figures->processes)
		if (builder->snapshot->whole_machine)
			snapshot_add_process(builder->snapshot, process->pid, process->comm,
					     process->name);
	VEC_EACH(graph, &copy->figures->graphs)
		build_graph(builder->snapshot, graph);
	for (size_t i = 0; i < copy->chains.count; i++)
		build_glitch(builder, &copy->figures->glitches.items[i], &copy->chains.items[i]);
	VEC_SORT(&builder->snapshot->glitches, compare_glitches);
}
