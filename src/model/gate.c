#include "model/gate.h"

#include "model/gate_evidence.h"
#include "model/identity.h"

#include <fnmatch.h>
#include <string.h>

const char *const rule_kind_names[RULE_THRESHOLD] = { "syscall", "fault",   "alloc",
						      "lock",	 "blocked", "late" };

/* One walk over a snapshot. The baseline's comes first, and only fills `known`. */
struct walk {
	const struct cbt_gate *gate;
	const struct cbt_snapshot *snapshot;
	struct judgement *judgement;
	struct identities identities;
	size_t *node_identities;
	struct table known;
	bool in_baseline;
};

static bool matches(const char *glob, const char *text)
{
	return text && (!strcmp(glob, text) || !fnmatch(glob, text, 0));
}

static bool matches_node(const char *glob, const struct node *node)
{
	return matches(glob, node->name) ||
	       (node->module && node->name &&
		matches(glob, long_text("%s`%s", node->module, node->name).text));
}

static bool matches_frame(const char *glob, const struct stack_frame *frame)
{
	if (matches(glob, frame->function) || matches(glob, frame->module))
		return true;
	if (!strchr(glob, '`') && !strstr(glob, "0x"))
		return false;
	return matches(glob, frame_text(frame).text) ||
	       (frame->module && frame->function &&
		matches(glob, long_text("%s`%s", frame->module, frame->function).text));
}

static bool matches_violation(const char *glob, const struct violation *violation)
{
	const struct finding *finding = violation->finding;

	if (!finding)
		return matches_node(glob, violation->node);
	if (matches(glob, finding->name) || matches(glob, finding_text(finding).text) ||
	    (strstr(glob, " from ") && matches(glob, finding_from_caller(finding).text)))
		return true;
	for (size_t i = 0; finding->stack && i < finding->stack->count; i++)
		if (matches_frame(glob, &finding->stack->frames[i]))
			return true;
	return false;
}

unsigned rule_audit(const struct rule *rule)
{
	if (rule->kind < FINDING_KINDS)
		return 1U << rule->kind;
	return rule->kind == RULE_BLOCKED ? AUDIT_SYSCALLS : 0;
}

bool rule_covers(const struct rule *rule, const struct cbt_snapshot *snapshot,
		 const struct node *node)
{
	if (!rule->callback)
		return true;
	for (; node; node = rule_audit(rule) ? snapshot_node(snapshot, node->parent) : NULL)
		if (matches_node(rule->callback, node))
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

		if (line->kind == violation->rule->kind && !(suppressed && used[i]) &&
		    matches_violation(line->glob, violation))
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
	} else {
		added = VEC_ADD(&judgement->violations);
		if (added)
			*added = violation;
		judgement->out_of_memory |= !added;
	}
}

static void check_findings(struct walk *walk, const struct rule *rule)
{
	VEC_EACH(finding, &walk->snapshot->findings) {
		const struct node *node = snapshot_node(walk->snapshot, finding->node);
		bool breaks = rule->kind == RULE_BLOCKED
				      ? finding->blocked
				      : (int)finding->kind == rule->kind && finding->count;

		if (breaks && finding->scope != SCOPE_FRAMEWORK &&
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
	return !judgement->out_of_memory && !walk.identities.out_of_memory;
}

void judgement_free(struct judgement *judgement)
{
	VEC_EACH(doubt, &judgement->doubts)
		free(*doubt);
	VEC_FREE(&judgement->doubts);
	VEC_FREE(&judgement->violations);
	VEC_FREE(&judgement->excused);
	free(judgement->used);
}
