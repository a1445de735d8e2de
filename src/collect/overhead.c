#include "collect/overhead.h"

static uint64_t step_cost(const struct recording *recording, const struct site_facts *site)
{
	return site->stepped ? recording->costs.step : 0;
}

/* Of one call's two probes. A function has many exits, of which a call takes one. */
static double probe_cost(const struct recording *recording, int callback, double slow_exits)
{
	uint64_t opening = 0, closing = 0;
	bool closes = false;

	VEC_EACH(site, &recording->sites) {
		if (site->callback != callback || site->on_return ||
		    site->role == ROLE_SCOPE_PERIOD)
			continue;
		if (site->role == ROLE_ENTER || site->role == ROLE_BEGIN ||
		    site->role == ROLE_SCOPE_START) {
			opening = step_cost(recording, site);
		} else {
			closing = step_cost(recording, site);
			closes = true;
		}
	}
	if (recording->costs.uretprobe_call &&
	    recording->callbacks.items[callback].kind == CALLBACK_FUNCTION)
		return (double)(recording->costs.uretprobe_call + opening);
	/* With no exit of its own, its entry is also its end, or its caller's probe is. */
	return (double)opening + (double)closing * slow_exits +
	       (double)recording->costs.call * (closes || !opening ? 1 : 0.5);
}

static double finding_cost(const struct recording *recording, const struct tally_key *key)
{
	const struct costs *costs = &recording->costs;
	double stack =
		(double)(costs->stack * stack_of(&recording->stacks, key->stack)->raw.count) /
		TYPICAL_FRAMES;

	switch (key->type) {
	case TALLY_SYSCALL:
		return (double)costs->syscall + stack;
	case TALLY_FAULT:
		return (double)costs->fault + stack;
	case TALLY_ALLOC:
	case TALLY_LOCK:
		return (double)(costs->audited_call +
				step_cost(recording, &recording->sites.items[key->what])) +
		       stack;
	default:
		return 0;
	}
}

static double calls_cost(const struct recording *recording, uint32_t id,
			 const struct node_totals *counted)
{
	const struct node_entry *node = &recording->nodes.items[id].entry;
	enum callback_kind kind = recording->callbacks.items[node->callback].kind;
	double calls = (double)node_count(&counted->counts);
	/* The scheduler's hooks are not timed: out and in each do about as much as a syscall's. */
	double switches =
		node->parent != NONE
			? 0
			: (double)(counted->counts.wakeup.count + counted->counts.offcpu_count.sum);
	double cost = switches * 2 * (double)recording->costs.syscall;

	if (kind == CALLBACK_CYCLE || kind == CALLBACK_THREAD)
		return cost + calls * (double)recording->costs.cycle;
	return calls ? cost + calls * probe_cost(recording, (int)node->callback,
						 1 - (double)counted->fast_exits / calls)
		     : 0;
}

void build_overhead(struct builder *builder)
{
	const struct recording *recording = builder->recording;
	double sums[MAX_NODES] = { 0 };

	if (!recording->costs.calibrated)
		return;
	for (uint32_t id = 0; id < MAX_NODES; id++)
		if (recording->shown[id] && recording->measured->nodes[id])
			sums[id] = calls_cost(recording, id, recording->measured->nodes[id]);
	TABLE_EACH(const struct total, total, &recording->measured->totals) {
		const struct tally_key *key = table_key(total);

		if (!key->between)
			sums[key->node] += (double)total->count * finding_cost(recording, key);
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
