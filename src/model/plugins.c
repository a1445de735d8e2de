#include "model/plugins.h"

#include "model/figures.h"
#include "model/library_call.h"

#include <sys/param.h>

/* Far more than a trace records. A file's could make each look-up slow. */
#define MAX_SEARCHED_CODE 4096
#define MAX_SEARCHED_FRAMES 64
#define MAX_SINS 64

struct adder {
	const struct cbt_snapshot *snapshot;
	struct plugin_totals *totals;
	struct table places; /* of each total, + 1 */
	bool out_of_memory;
};

/* A function's entry before that of the whole file. */
static const struct plugin_code *code_at(const struct cbt_snapshot *snapshot, const char *module,
					 uint64_t address)
{
	const struct plugin_code *whole = NULL;

	for (size_t i = 0; i < MIN(snapshot->plugin_code.count, MAX_SEARCHED_CODE); i++) {
		const struct plugin_code *code = &snapshot->plugin_code.items[i];

		if (code->module != module)
			continue;
		if (address - code->start < code->size)
			return code;
		whole = code->size ? whole : code;
	}
	return whole;
}

const struct plugin_code *plugin_code_of(const struct cbt_snapshot *snapshot,
					 const struct stack *stack)
{
	const struct plugin_code *found = NULL;

	for (size_t i = 0; stack && i < MIN(stack->count, MAX_SEARCHED_FRAMES); i++) {
		const struct stack_frame *frame = &stack->frames[i];

		if (!found || (!found->size && frame->module == found->module))
			found = code_at(snapshot, frame->module, frame->address - frame->returned)
					?: found;
	}
	return found;
}

const struct node *plugin_node_of(const struct cbt_snapshot *snapshot, int id)
{
	const struct node *node = snapshot_node(snapshot, id);

	while (node && !node->plugin.format)
		node = snapshot_node(snapshot, node->parent);
	return node;
}

struct plugin_key plugin_instance_key(const struct plugin *plugin, const struct node *node)
{
	return (struct plugin_key){ (uintptr_t)plugin->name, (uintptr_t)plugin->id,
				    (uint64_t)plugin->instance, node ? (uint64_t)node->pid : 0 };
}

static struct plugin_total *total_for(struct adder *adder, const struct plugin *plugin,
				      const struct node *node)
{
	const struct plugin_key key = plugin_instance_key(plugin, node);
	size_t *place = table_get(&adder->places, &key, sizeof(key), sizeof(*place));
	const struct plugin_total first = { .node = node, .name = plugin->name };

	if (place && !*place && VEC_APPEND(adder->totals, &first, 1))
		*place = adder->totals->count;
	adder->out_of_memory |= !place || !*place;
	return place && *place ? &adder->totals->items[*place - 1] : NULL;
}

static struct plugin_total *total_of_code(struct adder *adder, const struct plugin_code *code)
{
	return code ? total_for(adder, &code->plugin, NULL) : NULL;
}

static void add_node(struct adder *adder, const struct node *node)
{
	struct plugin_total *total = total_for(adder, &node->plugin, node);

	if (!total)
		return;
	total->calls += node_count(node);
	total->timed += node->duration.count;
	total->time_ns += node->duration.sum;
	total->worst_ns = MAX(total->worst_ns, node->duration.max);
	total->period_ns =
		total->period_ns ?: snapshot_root_of(adder->snapshot, node->id)->period_ns;
	/* The first is too low if a period has several calls, the second if it came late. */
	if (total->period_ns)
		total->load = MAX(ratio(ratio(total->time_ns, total->timed), total->period_ns),
				  ratio(total->time_ns, adder->snapshot->elapsed_ns));
}

static void add_samples(struct adder *adder, const struct thread_activity *thread)
{
	double all = 0;

	VEC_EACH(code, &thread->samples)
		all += (double)code->count;
	VEC_EACH(code, &thread->samples) {
		struct plugin_total *total =
			total_of_code(adder, code_at(adder->snapshot, code->module, 0));

		if (total)
			total->load += ratio(code->count, all) *
				       ratio(thread->cpu_ns, adder->snapshot->elapsed_ns);
	}
}

static bool runs_callbacks(const struct cbt_snapshot *snapshot, int tid)
{
	VEC_EACH(thread, &snapshot->threads)
		if (thread->tid == tid)
			return true;
	return false;
}

static void add_from_stacks(struct adder *adder)
{
	const struct cbt_snapshot *snapshot = adder->snapshot;

	VEC_EACH(thread, &snapshot->activity)
		if (runs_callbacks(snapshot, thread->tid))
			add_samples(adder, thread);
	VEC_EACH(call, &snapshot->late_calls) {
		struct plugin_total *total =
			call->cause == CAUSE_CPU || call->cause == CAUSE_BLOCKED ||
					call->cause == CAUSE_FAULT
				? total_of_code(adder, plugin_code_of(snapshot, call->stack))
				: NULL;

		if (total)
			total->worst_ns = MAX(total->worst_ns, call->duration_ns);
	}
}

static void add_sin(struct adder *adder, struct plugin_total *total, const struct finding *finding)
{
	const struct plugin_sin first = { finding, finding->count };

	VEC_EACH(sin, &total->sins) {
		if (sin->finding->kind == finding->kind && sin->finding->name == finding->name) {
			sin->count += finding->count;
			return;
		}
	}
	if (total->sins.count < MAX_SINS)
		adder->out_of_memory |= !VEC_APPEND(&total->sins, &first, 1);
}

static void add_findings(struct adder *adder, bool has_nodes)
{
	VEC_EACH(finding, &adder->snapshot->findings) {
		const struct node *node = plugin_node_of(adder->snapshot, finding->node);
		struct plugin_total *total = NULL;

		if (finding->scope != SCOPE_CALLBACK || finding_frees_nothing(finding))
			continue;
		if (node)
			total = total_for(adder, &node->plugin, node);
		else if (!has_nodes)
			total = total_of_code(adder,
					      plugin_code_of(adder->snapshot, finding->stack));
		if (total)
			add_sin(adder, total, finding);
	}
}

static int by_count(const void *left, const void *right)
{
	const struct plugin_sin *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->finding, b->finding);
}

static int by_cost(const void *left, const void *right)
{
	const struct plugin_total *a = left, *b = right;

	return COMPARE(b->load, a->load) ?: COMPARE(ratio(b->time_ns, b->timed), ratio(a->time_ns, a->timed)) ?: text_compare(a->name, b->name);
}

bool plugin_totals_build(struct plugin_totals *totals, const struct cbt_snapshot *snapshot)
{
	struct adder adder = { snapshot, .totals = totals };
	bool has_nodes;

	VEC_EACH(node, &snapshot->nodes)
		if (node->plugin.format && node_count(node))
			add_node(&adder, node);
	has_nodes = totals->count;
	if (!has_nodes && snapshot->plugin_code.count)
		add_from_stacks(&adder);
	add_findings(&adder, has_nodes);
	VEC_EACH(total, totals)
		VEC_SORT(&total->sins, by_count);
	VEC_SORT(totals, by_cost);
	table_free(&adder.places);
	return !adder.out_of_memory;
}

void plugin_totals_free(struct plugin_totals *totals)
{
	VEC_EACH(total, totals)
		VEC_FREE(&total->sins);
	VEC_FREE(totals);
}
