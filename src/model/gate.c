#include "model/gate.h"

#include "model/gate_evidence.h"
#include "model/identity.h"
#include "model/library_call.h"
#include "model/suppression.h"

const char *const rule_kind_names[SUPPRESSION_KINDS] = { "syscall",
							 "fault",
							 "alloc",
							 "lock",
							 "library",
							 "forbidden",
							 "blocked",
							 "late",
							 "realtime",
							 "glitch",
							 [SUPPRESS_RTSAN_STACK] =
								 "call-stack-contains",
							 "function-name-matches" };

/* One walk over a snapshot. The baseline's comes first, and only fills `known`. */
struct walk {
	const struct cbt_gate *gate;
	const struct cbt_snapshot *snapshot;
	struct judgement *judgement;
	struct identities identities;
	size_t *node_identities;
	struct table known;
	struct table reported_calls; /* by `realtime` */
	bool in_baseline;
};

unsigned rule_audit(const struct rule *rule)
{
	if (rule->kind < FINDING_KINDS)
		return 1U << rule->kind;
	if (rule->kind == RULE_REALTIME)
		return AUDIT_REALTIME;
	return rule->kind == RULE_BLOCKED ? AUDIT_SYSCALLS : 0;
}

bool rule_covers(const struct rule *rule, const struct cbt_snapshot *snapshot,
		 const struct node *node)
{
	/* A syscall has times, but neither findings nor a deadline. */
	if (node && node->kind == NODE_SYSCALL && rule->kind != RULE_THRESHOLD)
		return false;
	/* A stage that nobody asked for is no callback, and may read, write and allocate. */
	if (!rule->callback)
		return rule->kind != RULE_GLITCH && (!node || node->kind != NODE_STAGE ||
						     node->named || node->parent != NO_NODE);
	for (; node; node = rule_audit(rule) ? snapshot_node(snapshot, node->parent) : NULL)
		if (glob_matches_node(rule->callback, node))
			return true;
	return false;
}

const struct cbt_hist *rule_hist(const struct rule *rule, const struct node *node)
{
	const struct cbt_hist *hists[] = {
		[CBT_HIST_DURATION] = &node->duration,
		[CBT_HIST_ONCPU] = &node->oncpu,
		[CBT_HIST_OFFCPU_COUNT] = &node->offcpu_count,
		[CBT_HIST_INTERVAL] = &node->interval,
		[CBT_HIST_WAKEUP] = &node->wakeup,
	};

	return hists[rule->hist];
}

/* Marks every line that matches, so that none of two that overlap is called unused. */
static bool is_suppressed(struct walk *walk, const struct violation *violation)
{
	bool suppressed = false, *used = walk->judgement->used;

	for (size_t i = 0; i < walk->gate->suppressions.count; i++) {
		const struct suppression *line = &walk->gate->suppressions.items[i];

		if (!(suppressed && used[i]) && suppression_accepts(line, violation))
			suppressed = used[i] = true;
	}
	return suppressed;
}

static bool is_known(struct walk *walk, const struct violation *violation)
{
	const struct finding *finding = violation->finding;
	size_t key[2] = { (size_t)(violation->rule - walk->gate->rules.items) };

	/* Without its stack, nothing shows that a finding is the old one. */
	if (!walk->gate->baseline || (finding && !finding->stack))
		return false;
	key[1] = finding ? finding_identity(&walk->identities, walk->snapshot, finding)
			 : walk->node_identities[violation->node->id];
	if (walk->in_baseline && !table_get(&walk->known, key, sizeof(key), 0))
		walk->judgement->out_of_memory = true;
	return table_find(&walk->known, key, sizeof(key));
}

/* One call into a library is one violation of `realtime`, told by what it does there most often. */
static bool repeats_a_call(struct walk *walk, const struct violation *violation)
{
	const struct finding *finding = violation->finding;
	size_t depth = finding ? runtime_depth(finding->stack) : 0;
	struct violation *earlier;
	size_t *number; /* of its violation, from 1 */
	struct {
		struct call_site site;
		const struct rule *rule;
		const char *function;
	} key = { .rule = violation->rule };

	if (violation->rule->kind != RULE_REALTIME || !depth || depth == finding->stack->count)
		return false;
	key.site = call_site_of(finding, depth, CALL_SITE_FRAMES);
	key.function = finding->stack->frames[depth - 1].function ?: finding->name;
	number = table_get(&walk->reported_calls, &key, sizeof(key), sizeof(*number));
	walk->judgement->out_of_memory |= !number;
	if (walk->judgement->out_of_memory)
		return true;
	if (!*number) {
		*number = walk->judgement->violations.count + 1;
		return false;
	}
	earlier = &walk->judgement->violations.items[*number - 1];
	if (finding->count > earlier->finding->count)
		*earlier = *violation;
	return true;
}

static void report(struct walk *walk, struct violation violation)
{
	struct judgement *judgement = walk->judgement;
	bool known = is_known(walk, &violation);
	struct violation *added;

	if (walk->in_baseline)
		return;
	if (is_suppressed(walk, &violation)) {
		judgement->suppressed++;
	} else if (known) {
		judgement->in_baseline++;
	} else if (!repeats_a_call(walk, &violation)) {
		added = VEC_ADD(&judgement->violations);
		if (added)
			*added = violation;
		judgement->out_of_memory |= !added;
	}
}

static bool has_forbidden_rule(const struct walk *walk, const struct node *node)
{
	VEC_EACH(rule, &walk->gate->rules)
		if (rule->kind == FINDING_FORBIDDEN && rule_covers(rule, walk->snapshot, node))
			return true;
	return false;
}

static bool breaks(const struct walk *walk, const struct rule *rule, const struct finding *finding)
{
	if (rule->kind == RULE_BLOCKED)
		return finding->blocked;
	if (rule->kind != RULE_REALTIME)
		return (int)finding->kind == rule->kind && finding->count;
	if (finding->kind == FINDING_FORBIDDEN &&
	    has_forbidden_rule(walk, snapshot_node(walk->snapshot, finding->node)))
		return false;
	return finding->count && finding->kind != FINDING_FAULT && !finding->inside &&
	       !finding_frees_nothing(finding);
}

static void check_findings(struct walk *walk, const struct rule *rule)
{
	VEC_EACH(finding, &walk->snapshot->findings) {
		const struct node *node = snapshot_node(walk->snapshot, finding->node);

		if (breaks(walk, rule, finding) && finding->scope != SCOPE_FRAMEWORK &&
		    rule_covers(rule, walk->snapshot, node))
			report(walk, (struct violation){ rule, node, .finding = finding });
	}
}

static uint64_t statistic(const struct rule *rule, const struct cbt_hist *hist)
{
	if (!hist->count)
		return 0;
	if (rule->percentile == STATISTIC_MEAN)
		return hist->sum / hist->count;
	return rule->percentile == 100 ? hist->max : hist_percentile(hist, rule->percentile);
}

/* The age at which a call that has not ended breaks the rule already; 0 if none does. */
static uint64_t fatal_age(const struct rule *rule, const struct node *node)
{
	if (rule->kind == RULE_LATE)
		return rule->late_share > 0 ? 0 : node->deadline_ns;
	return rule->hist == CBT_HIST_DURATION && rule->percentile == 100 ? rule->limit : 0;
}

static uint64_t own_late(const struct node *node)
{
	return node->late > node->excused.late ? node->late - node->excused.late : 0;
}

static bool is_too_much(const struct rule *rule, const struct node *node, uint64_t value)
{
	if (rule->kind != RULE_LATE)
		return value > rule->limit;
	/* The margin keeps exactly 0.1% from being over 0.1%. */
	return (double)value > rule->late_share * (double)node->duration.count * (1 + 1e-12);
}

static uint64_t own_statistic(struct walk *walk, const struct rule *rule, const struct node *node)
{
	struct cbt_hist own = { 0 };
	uint64_t value;

	walk->judgement->out_of_memory |=
		!excuses_apply(&node->excused, rule->hist, rule_hist(rule, node), &own);
	value = statistic(rule, &own);
	hist_free(&own);
	return value;
}

static void check_node(struct walk *walk, const struct rule *rule, const struct node *node)
{
	bool is_late = rule->kind == RULE_LATE;
	struct violation violation = { .rule = rule, .node = node };

	violation.value = is_late ? node->late : statistic(rule, rule_hist(rule, node));
	if (!is_too_much(rule, node, violation.value) || !rule_covers(rule, walk->snapshot, node))
		return;
	violation.value = is_late ? own_late(node) : own_statistic(walk, rule, node);
	if (is_too_much(rule, node, violation.value))
		report(walk, violation);
	else if (!walk->in_baseline && !VEC_APPEND(&walk->judgement->excused, &violation, 1))
		walk->judgement->out_of_memory = true;
}

static void check_nodes(struct walk *walk, const struct rule *rule)
{
	const struct cbt_snapshot *snapshot = walk->snapshot;

	VEC_EACH(node, &snapshot->nodes)
		check_node(walk, rule, node);
	VEC_EACH(call, &snapshot->open_calls) {
		const struct node *node = snapshot_node(snapshot, call->node);
		uint64_t age = node ? fatal_age(rule, node) : 0;

		if (age && call->age_ns > age && rule_covers(rule, snapshot, node))
			report(walk, (struct violation){ rule, node, .open_call = call });
	}
}

static void check_snapshot(struct walk *walk, const struct cbt_snapshot *snapshot, bool in_baseline)
{
	bool pairs = !in_baseline && walk->gate->baseline;
	struct partner *partners = pairs ? pair_nodes(walk->gate->baseline, snapshot) : NULL;

	walk->judgement->out_of_memory |= pairs && !partners;
	walk->snapshot = snapshot;
	walk->in_baseline = in_baseline;
	walk->node_identities = node_identities(&walk->identities, snapshot, partners);
	free(partners);
	if (!walk->node_identities) {
		walk->judgement->out_of_memory = true;
		return;
	}
	VEC_EACH(rule, &walk->gate->rules)
		if (rule->kind != RULE_GLITCH)
			(rule_audit(rule) ? check_findings : check_nodes)(walk, rule);
	free(walk->node_identities);
}

bool gate_judge(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		struct judgement *judgement)
{
	struct walk walk = { gate, .judgement = judgement };

	judgement->used = calloc(gate->suppressions.count + 1, sizeof(*judgement->used));
	if (!judgement->used)
		return false;
	if (gate->baseline)
		check_snapshot(&walk, gate->baseline, true);
	check_snapshot(&walk, snapshot, false);
	gate_find_doubts(gate, snapshot, judgement);
	table_free(&walk.identities.table);
	table_free(&walk.known);
	table_free(&walk.reported_calls);
	return !judgement->out_of_memory && !walk.identities.out_of_memory;
}

void judgement_free(struct judgement *judgement)
{
	VEC_EACH(doubt, &judgement->doubts)
		free(doubt->text);
	VEC_EACH(violation, &judgement->violations)
		free(violation->summary);
	VEC_FREE(&judgement->doubts);
	VEC_FREE(&judgement->violations);
	VEC_FREE(&judgement->excused);
	free(judgement->used);
}
