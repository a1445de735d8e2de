#include "format/judge.h"

#include "diagnose/verdict.h"
#include "model/gate_evidence.h"

#include <string.h>

static void add_glitch(const struct rule *rule, const char *summary, struct judgement *judgement)
{
	struct violation violation = { rule, .summary = strdup(summary) };

	if (violation.summary && VEC_APPEND(&judgement->violations, &violation, 1))
		return;
	free(violation.summary);
	judgement->out_of_memory = true;
}

static void judge_glitches(const struct rule *rule, const struct cbt_snapshot *snapshot,
			   struct judgement *judgement)
{
	struct verdict verdict = { 0 };

	if (!verdict_build(&verdict, snapshot)) {
		judgement->out_of_memory = true;
	} else if (verdict.status == STATUS_UNKNOWN) {
		DOUBT(judgement, NULL,
		      "the verdict is unknown, so '%s' cannot rule out a glitch. The summary says "
		      "why",
		      rule->text);
	} else if (verdict.status == STATUS_GLITCHED) {
		VEC_EACH(problem, &verdict.problems)
			add_glitch(rule, problem->summary, judgement);
		if (!verdict.problems.count)
			add_glitch(rule, "It glitched.", judgement);
	}
	verdict_free(&verdict);
}

int judge_snapshot(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		   struct judgement *judgement, struct cbt_error *error)
{
	if (!gate->rules.count)
		return fail_usage(error, "the gate has no rules: give --fail-on");
	if (!gate_judge(gate, snapshot, judgement))
		return fail_memory(error);
	VEC_EACH(rule, &gate->rules)
		if (rule->kind == RULE_GLITCH)
			judge_glitches(rule, snapshot, judgement);
	if (judgement->out_of_memory)
		return fail_memory(error);
	if (judgement->violations.count)
		return CBT_GATE_TRIPPED;
	return judgement->doubts.count ? CBT_GATE_NO_EVIDENCE : CBT_GATE_PASSED;
}
