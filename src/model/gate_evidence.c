#include "model/gate_evidence.h"

#include "model/figures.h"
#include "model/totals.h"

#include <inttypes.h>
#include <string.h>

#define DOUBT(judgement, ...) add_doubt(judgement, long_text(__VA_ARGS__).text)

static void add_doubt(struct judgement *judgement, const char *text)
{
	char **doubt = VEC_ADD(&judgement->doubts);

	if (doubt)
		*doubt = strdup(text);
	judgement->out_of_memory |= !doubt || !*doubt;
}

static unsigned evidence_needed(const struct rule *rule)
{
	if (rule_audit(rule))
		return EVIDENCE_CALLS | EVIDENCE_FINDINGS;
	if (rule->kind == RULE_THRESHOLD && rule->percentile > 0 && rule->percentile < 100)
		return EVIDENCE_CALLS | EVIDENCE_PERCENTILES;
	return EVIDENCE_CALLS;
}

static bool can_judge(const struct rule *rule, const struct node *node)
{
	if (rule->kind == RULE_THRESHOLD)
		return rule_hist(rule, node)->count;
	return rule->kind != RULE_LATE || (node->deadline_ns && node->duration.count);
}

static void doubt_rule(const struct rule *rule, const struct cbt_snapshot *snapshot,
		       struct judgement *judgement)
{
	unsigned audit = rule_audit(rule);
	bool ran = false, judged = false;

	if (rule->kind != RULE_THRESHOLD && snapshot->origin != ORIGIN_TRACE) {
		DOUBT(judgement, "'%s' needs a trace; this kind of file does not record that",
		      rule->text);
		return;
	}
	if (audit & ~snapshot->audit)
		DOUBT(judgement, "'%s' needs a capture made with --audit %s", rule->text,
		      audit_names[__builtin_ctz(audit)]);
	VEC_EACH(node, &snapshot->nodes) {
		if (!node_count(node) || !rule_covers(rule, snapshot, node))
			continue;
		ran = true;
		judged |= can_judge(rule, node);
		if (rule->kind == RULE_LATE && node->deadline_ns && !node->late &&
		    deadline_used(node_closest_call(node)) > 1)
			DOUBT(judgement,
			      "a call of %s outlasted the deadline before that was in force: give "
			      "--period or --deadline",
			      node_text(snapshot, node).text);
	}
	if (!ran)
		DOUBT(judgement, "'%s' names no callback that ran", rule->text);
	else if (!judged && rule->kind == RULE_LATE)
		DOUBT(judgement, "'%s' needs a deadline: give --period or --deadline", rule->text);
	else if (!judged)
		DOUBT(judgement, "what '%s' is about was measured in no call", rule->text);
}

enum concern {
	CONCERN_FINDINGS = 1,
	CONCERN_TIMES = 2
};

static unsigned concerns(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
			 const struct node *node)
{
	unsigned all = 0;

	VEC_EACH(rule, &gate->rules)
		if (rule_covers(rule, snapshot, node))
			all |= rule_audit(rule) ? CONCERN_FINDINGS : CONCERN_TIMES;
	return all;
}

static void doubt_node(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		       const struct node *node, struct judgement *judgement)
{
	bool idle = node->parent == NO_NODE && node->kind != NODE_SCOPE && !node->spare &&
		    !node_count(node);
	unsigned concern =
		idle || node->untimed || node->withdrawn ? concerns(gate, snapshot, node) : 0;

	if (!concern)
		return;
	if (node->withdrawn)
		DOUBT(judgement, "the probes of %s were withdrawn during the run. Name it with -c",
		      node_text(snapshot, node).text);
	else if (idle)
		DOUBT(judgement,
		      "%s never ran. Leave it out of -c, or put CALLBACK: before each rule",
		      node_text(snapshot, node).text);
	else if (node->untimed > node->untimed_audited)
		DOUBT(judgement,
		      "%" PRIu64 " of the calls of %s could not be followed to their end",
		      node->untimed - node->untimed_audited, node_text(snapshot, node).text);
	else if (concern & CONCERN_TIMES)
		DOUBT(judgement,
		      "%" PRIu64 " of the calls of %s left by a tail call and were not timed. Give "
		      "--skip, or build it with -fno-optimize-sibling-calls",
		      node->untimed, node_text(snapshot, node).text);
}

void gate_find_doubts(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		      struct judgement *judgement)
{
	unsigned needed = 0;
	bool ran = false;

	VEC_EACH(node, &snapshot->nodes)
		ran |= node_count(node) > 0;
	if (!ran)
		DOUBT(judgement, "no calls were seen");
	VEC_EACH(node, &snapshot->nodes)
		doubt_node(gate, snapshot, node, judgement);
	VEC_EACH(rule, &gate->rules) {
		if (ran)
			doubt_rule(rule, snapshot, judgement);
		needed |= evidence_needed(rule);
	}
	VEC_EACH(loss, &snapshot->losses)
		if (loss_spoils(loss->reason) & needed)
			DOUBT(judgement, "data was lost (%s): %" PRIu64 " %s", loss->reason,
			      loss->count, loss_meaning(loss->reason) ?: "events");
}
