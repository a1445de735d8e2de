/* What tracing adds to a call of each node: what it did, times what each thing costs. */
#include "trace/builder.h"
#include "trace/stacks.h"

static uint64_t step_cost(const struct cbt_trace *trace, const struct placed_site *site)
{
	return site->stepped ? trace->costs.step : 0;
}

static bool serves(const struct placed_site *site, const struct node_entry *node)
{
	return node->callback == SCOPE_CALLBACK_ID
		       ? site->role == ROLE_SCOPE_START || site->role == ROLE_SCOPE_END
		       : site->callback == (int)node->callback;
}

/* Of one call's two probes. A function has many exits, of which a call takes one. */
static double probe_cost(const struct cbt_trace *trace, const struct node_entry *node,
			 double slow_exits)
{
	uint64_t opening = 0, closing = 0;
	bool closes = false;

	VEC_EACH(site, &trace->sites) {
		if (!serves(site, node) || site->on_return)
			continue;
		if (site->role == ROLE_ENTER || site->role == ROLE_BEGIN ||
		    site->role == ROLE_SCOPE_START) {
			opening = step_cost(trace, site);
		} else {
			closing = step_cost(trace, site);
			closes = true;
		}
	}
	if (trace->costs.uretprobe_call && callback_of(trace, node) &&
	    callback_of(trace, node)->kind == CALLBACK_FUNCTION)
		return (double)(trace->costs.uretprobe_call + opening);
	/* With no exit of its own, its entry is also its end, or its caller's probe is. */
	return (double)opening + (double)closing * slow_exits +
	       (double)trace->costs.call * (closes || !opening ? 1 : 0.5);
}

static double finding_cost(const struct cbt_trace *trace, const struct tally_key *key)
{
	const struct costs *costs = &trace->costs;
	double stack =
		(double)(costs->stack * stacks_raw(trace, key->stack).count) / TYPICAL_FRAMES;
	const struct placed_site *site;

	switch (key->type) {
	case TALLY_SYSCALL:
		return (double)costs->syscall + stack;
	case TALLY_FAULT:
		return (double)costs->fault + stack;
	case TALLY_ALLOC:
	case TALLY_LOCK:
		/* A hardware breakpoint, which replaces the probe, costs about a single step. */
		site = &trace->sites.items[key->what];
		return (double)(costs->audited_call +
				(site->wanted ? step_cost(trace, site) : costs->step)) +
		       stack;
	default:
		return 0;
	}
}

static double calls_cost(const struct cbt_trace *trace, uint32_t id,
			 const struct ledger_node *counted)
{
	const struct node_entry *node = &trace->kernel->state->nodes[id];
	const struct callback *callback = callback_of(trace, node);
	double calls = (double)node_count(&counted->counts);
	/* The scheduler's hooks are not timed: out and in each do about as much as a syscall's. */
	double switches =
		node->parent != NONE
			? 0
			: (double)(counted->counts.wakeup.count + counted->counts.offcpu_count.sum);
	double cost = switches * 2 * (double)trace->costs.syscall;

	if (callback && (callback->kind == CALLBACK_CYCLE || callback->kind == CALLBACK_THREAD))
		return cost + calls * (double)trace->costs.cycle;
	return calls ? cost + calls * probe_cost(trace, node,
						 1 - (double)counted->fast_exits / calls)
		     : 0;
}

void build_overhead(struct builder *builder)
{
	const struct cbt_trace *trace = builder->trace;
	double sums[MAX_NODES] = { 0 };

	if (!trace->costs.calibrated)
		return;
	for (uint32_t id = 0; id < MAX_NODES; id++)
		if (builder->ledger->nodes[id])
			sums[id] = calls_cost(trace, id, builder->ledger->nodes[id]);
	TABLE_EACH(const struct total, total, &builder->ledger->totals) {
		const struct tally_key *key = table_key(total);

		if (!key->between)
			sums[key->node] += (double)total->count * finding_cost(trace, key);
	}
	for (uint32_t id = 0; id < MAX_NODES; id++) {
		struct node *node =
			builder->node_ids[id] == NO_NODE
				? NULL
				: &builder->snapshot->nodes.items[builder->node_ids[id]];

		if (node && node_count(node))
			node->overhead_ns += (uint64_t)(sums[id] / (double)node_count(node));
	}
}
