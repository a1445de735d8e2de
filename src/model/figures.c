#include "model/figures.h"

#include <math.h>

double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

double call_rate(const struct cbt_snapshot *snapshot, uint64_t calls)
{
	return 1e9 * ratio(calls, snapshot->elapsed_ns);
}

/* Threads without a period do not borrow the deadline that another thread's period gave. */
static uint64_t deadline_of(const struct node *node, const struct period_group *group)
{
	double scaled = ratio(node->deadline_ns, node->period_ns) * (double)group->period_ns;

	if (!node->periods.count)
		return node->deadline_ns;
	if (node->deadline_ns == node->period_ns)
		return group->period_ns;
	/* It is a time or a share of the period. The longer accuses no call wrongly. */
	return (uint64_t)fmin(fmax(scaled, node->deadline_ns), TIME_MAX);
}

/* The time that the calls with a budget had, and what they took of it. */
struct budgeted {
	double available_ns, used_ns;
	struct load load;
};

static struct budgeted budgeted_calls(const struct node *node)
{
	double spanned_ns =
		ratio(node->interval.sum, node->interval.count) * (double)node->duration.count;
	struct budgeted calls = { 0 };

	for (size_t i = 0; i < node_period_count(node); i++) {
		struct period_group group = node_period(node, i);
		uint64_t budget = group.period_ns ?: deadline_of(node, &group);

		if (!budget)
			continue;
		calls.available_ns += (double)budget * (double)group.count;
		calls.used_ns += (double)group.sum_ns;
		if (ratio(group.max_ns, budget) >= calls.load.worst) {
			calls.load.worst = ratio(group.max_ns, budget);
			calls.load.budget_ns = budget;
		}
	}
	/* Several calls in each period share it. */
	if (node->period_ns && spanned_ns > 0 && spanned_ns < calls.available_ns * 0.8)
		calls.available_ns = spanned_ns;
	return calls;
}

uint64_t node_time_ns(const struct cbt_snapshot *snapshot, const struct node *node)
{
	double ns = (double)node->duration.sum, of_children = 0;

	VEC_EACH(call, &snapshot->open_calls)
		ns += call->node == node->id ? (double)call->age_ns : 0;
	CHILD_EACH(child, snapshot, node->id)
		of_children += (double)child->duration.sum;
	return (uint64_t)fmin(fmax(ns, node->in_flight ? of_children : 0), FIGURE_MAX);
}

struct load node_load(const struct cbt_snapshot *snapshot, const struct node *node)
{
	struct budgeted own = budgeted_calls(node);
	double used = own.available_ns > 0 ? own.used_ns : (double)node->duration.sum;
	double available = own.available_ns;

	while (available <= 0 && (node = snapshot_node(snapshot, node->parent)))
		available = budgeted_calls(node).available_ns;
	/* A scope that is behind holds several periods' work in one call. */
	if (node && node->kind == NODE_SCOPE)
		available = fmax(available, node_time_ns(snapshot, node));
	own.load.mean = ratio(used, available > 0 ? available : (double)snapshot->elapsed_ns);
	return own.load;
}

double deadline_used(struct closest_call call)
{
	return ratio(call.duration_ns, call.deadline_ns);
}

struct closest_call node_closest_call(const struct node *node)
{
	struct closest_call closest = { 0 };

	for (size_t i = 0; i < node_period_count(node); i++) {
		struct period_group group = node_period(node, i);
		struct closest_call call = { group.max_ns, deadline_of(node, &group) };

		if (group.count && call.deadline_ns &&
		    deadline_used(call) >= deadline_used(closest))
			closest = call;
	}
	return closest;
}

uint64_t node_longest_deadline(const struct node *node)
{
	uint64_t longest = node->deadline_ns;

	VEC_EACH(group, &node->periods)
		if (deadline_of(node, group) > longest)
			longest = deadline_of(node, group);
	return longest;
}

static double whole_overhead(const struct cbt_snapshot *snapshot, const struct node *node)
{
	double sum = (double)node->overhead_ns * (double)node_count(node);

	CHILD_EACH(child, snapshot, node->id)
		sum += whole_overhead(snapshot, child);
	return sum;
}

uint64_t node_overhead_ns(const struct cbt_snapshot *snapshot, const struct node *node)
{
	return (uint64_t)fmin(ratio(whole_overhead(snapshot, node), node_count(node)), TIME_MAX);
}

double node_overhead_share(const struct cbt_snapshot *snapshot, const struct node *node)
{
	double periods = 0, calls = 0;

	for (size_t i = 0; i < node->periods.count; i++) {
		const struct period_group *group = &node->periods.items[i];

		periods += (double)group->period_ns * (double)group->count;
		calls += group->period_ns ? (double)group->count : 0;
	}
	return ratio(node_overhead_ns(snapshot, node),
		     calls > 0 ? periods / calls : (double)node->period_ns);
}

uint64_t snapshot_misses(const struct cbt_snapshot *snapshot)
{
	uint64_t misses = 0;

	VEC_EACH(node, &snapshot->nodes)
		misses += node->late + node->gaps;
	return misses;
}
