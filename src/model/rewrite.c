#include "model/rewrite.h"

struct renumbering {
	node_map_fn *map;
	void *context;
	size_t removed;
};

void snapshot_adopt_node(struct cbt_snapshot *snapshot, int parent, struct node *from)
{
	struct node *node = snapshot_add_node(snapshot, parent, from->kind, NULL, NULL);
	int id;

	if (!node)
		return;
	id = node->id;
	*node = *from;
	*from = (struct node){ .id = from->id, .parent = from->parent };
	node->id = id;
	node->parent = parent;
	node->first_child = node->last_child = node->next_sibling = NO_NODE;
}

static bool renumber(struct renumbering *renumbering, int *id)
{
	if (*id != NO_NODE)
		*id = renumbering->map(*id, renumbering->context);
	return *id != NO_NODE;
}

static bool keeps(struct renumbering *renumbering, int *id)
{
	bool kept = renumber(renumbering, id);

	renumbering->removed += !kept;
	return kept;
}

static bool keeps_finding(struct renumbering *renumbering, struct finding *finding)
{
	if (keeps(renumbering, &finding->node))
		return true;
	hist_free(&finding->duration);
	return false;
}

static bool keeps_call(struct renumbering *renumbering, struct call *call)
{
	if (!keeps(renumbering, &call->node)) {
		call_free(call);
		return false;
	}
	VEC_KEEP(span, &call->spans, renumber(renumbering, &span->node) || span->kind != SPAN_CALL);
	return true;
}

size_t snapshot_renumber(struct cbt_snapshot *snapshot, node_map_fn *map, void *context)
{
	struct renumbering renumbering = { map, context, 0 };

	VEC_KEEP(finding, &snapshot->findings, keeps_finding(&renumbering, finding));
	VEC_KEEP(sample, &snapshot->samples,
		 (sample->node == NO_NODE && snapshot->origin == ORIGIN_FOLDED) ||
			 keeps(&renumbering, &sample->node));
	VEC_KEEP(call, &snapshot->late_calls, keeps_call(&renumbering, call));
	VEC_KEEP(call, &snapshot->slowest_calls, keeps_call(&renumbering, call));
	VEC_KEEP(call, &snapshot->open_calls, keeps(&renumbering, &call->node));
	VEC_KEEP(thread, &snapshot->threads,
		 thread->node == NO_NODE || renumber(&renumbering, &thread->node));
	VEC_EACH(graph, &snapshot->graphs)
		VEC_EACH(member, &graph->members)
			renumber(&renumbering, &member->node);
	VEC_EACH(pipeline, &snapshot->pipelines)
		VEC_EACH(stage, &pipeline->stages)
			renumber(&renumbering, &stage->node);
	return renumbering.removed;
}

static void map_stack(const struct stack **stack, stack_map_fn *map, void *context)
{
	if (*stack)
		*stack = map(*stack, context);
}

static void map_link(struct wait_link *link, stack_map_fn *map, void *context)
{
	map_stack(&link->stack, map, context);
	map_stack(&link->wake_stack, map, context);
	map_stack(&link->kernel_stack, map, context);
}

static void map_call(struct call *call, stack_map_fn *map, void *context)
{
	map_stack(&call->stack, map, context);
	map_stack(&call->culprit_stack, map, context);
	VEC_EACH(link, &call->chain)
		map_link(link, map, context);
	VEC_EACH(spot, &call->hot_spots)
		map_stack(&spot->stack, map, context);
}

void snapshot_map_stacks(struct cbt_snapshot *snapshot, stack_map_fn *map, void *context)
{
	VEC_EACH(finding, &snapshot->findings)
		map_stack(&finding->stack, map, context);
	VEC_EACH(sample, &snapshot->samples)
		map_stack(&sample->stack, map, context);
	VEC_EACH(call, &snapshot->late_calls)
		map_call(call, map, context);
	VEC_EACH(call, &snapshot->slowest_calls)
		map_call(call, map, context);
	VEC_EACH(glitch, &snapshot->glitches)
		VEC_EACH(link, &glitch->chain)
			map_link(link, map, context);
	VEC_EACH(thread, &snapshot->activity) {
		map_stack(&thread->wait_stack, map, context);
		VEC_EACH(link, &thread->stall_chain)
			map_link(link, map, context);
	}
	VEC_EACH(call, &snapshot->open_calls)
		map_stack(&call->stack, map, context);
}
