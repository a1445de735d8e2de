#include "format/text/gate.h"

#include "format/judge.h"
#include "model/meaning.h"
#include "model/suppression.h"

#include <string.h>

#define INDENT 4
#define MAX_DOUBTS 20

static void write_suppression(struct page *page, const struct violation *violation)
{
	struct long_text name = violation->finding ? violation_site(violation)
						   : node_text(page->snapshot, violation->node);

	if (!*name.text) {
		fputs("  Its call site is unknown, so no suppression can accept it alone.\n",
		      page->out);
		return;
	}
	fprintf(page->out, "  To accept it, add this line to a --suppress file:\n%*s%s:", INDENT,
		"", rule_kind_names[violation->rule->kind]);
	for (const char *at = name.text; *at; at++) {
		if (strchr("*?[\\", *at) || (*at == '#' && (at == name.text || at[-1] == ' ')))
			fputc('\\', page->out);
		fputc(*at, page->out);
	}
	fputs(strlen(name.text) == sizeof(name.text) - 1 ? "*\n" : "\n", page->out);
}

static void write_broken_audit(struct page *page, const struct violation *violation,
			       const char *path)
{
	const struct finding *finding = violation->finding;
	bool blocked = violation->rule->kind == RULE_BLOCKED;
	struct long_text name = violation_name(violation);

	fprintf(page->out, "%s%s %s %s, %s", name.text,
		blocked				 ? " blocked"
		: finding->kind == FINDING_FAULT ? " page fault"
						 : "",
		finding->scope == SCOPE_BETWEEN ? "between calls of" : "in", path,
		counted(blocked ? finding->blocked : finding->count, "time").text);
	if (strcmp(name.text, finding_text(finding).text) != 0)
		fprintf(page->out, ", through %s", finding_text(finding).text);
	fputc('\n', page->out);
	page_stack(page, finding->stack, INDENT, true);
}

static void write_late_calls(struct page *page, const struct node *node, uint64_t late,
			     const char *path)
{
	fprintf(page->out, "%s was late in %" PRIu64 " of %s (%s%%)\n", path, late,
		counted(node->duration.count, "call").text,
		figure(100 * ratio(late, node->duration.count)).text);
	VEC_EACH(call, &page->snapshot->late_calls) {
		if (call->node != node->id || call->cause == CAUSE_GAP || call_is_excused(call))
			continue;
		fprintf(page->out, "  %s\n  %s\n", call_headline(page->snapshot, call).text,
			call_explanation(page->snapshot, call).text);
		if (call->stack)
			page_stack(page, call->stack, INDENT, true);
		return;
	}
}

void text_write_violation(struct page *page, const struct violation *violation)
{
	const struct rule *rule = violation->rule;
	struct long_text path;
	struct long_text text = long_text("%s", rule->text);

	text_make_printable(text.text);
	page_break(page);
	fprintf(page->out, "Violation of '%s': ", text.text);
	if (violation->summary) {
		fprintf(page->out, "%s\n", violation->summary);
		return;
	}
	path = node_path(page->snapshot, violation->node);
	if (violation->finding) {
		write_broken_audit(page, violation, path.text);
	} else if (violation->open_call) {
		fprintf(page->out, "%s\n",
			open_call_sentence(page->snapshot, violation->open_call).text);
		page_stack(page, violation->open_call->stack, INDENT, true);
	} else if (rule->kind == RULE_LATE) {
		write_late_calls(page, violation->node, violation->value, path.text);
	} else {
		fprintf(page->out, "it is %s for %s, over %s\n",
			rule->hist == CBT_HIST_OFFCPU_COUNT ? figure(violation->value).text
							    : text_time(violation->value).text,
			path.text, counted(node_count(violation->node), "call").text);
	}
	if (rule->kind != RULE_THRESHOLD)
		write_suppression(page, violation);
}

/* For lines that quote the user's own files and options. */
static void write_quoting(struct page *page, struct long_text line)
{
	text_make_printable(line.text);
	fprintf(page->out, "%s\n", line.text);
}

static bool is_judged(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		      const struct node *node)
{
	VEC_EACH(rule, &gate->rules)
		if (!rule->callback || rule_covers(rule, snapshot, node))
			return true;
	return false;
}

static bool is_outermost_judged(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
				const struct node *node)
{
	const struct node *parent = snapshot_node(snapshot, node->parent);

	return !(parent && is_judged(gate, snapshot, parent)) && is_judged(gate, snapshot, node);
}

static void write_outcome(struct page *page, const struct cbt_gate *gate,
			  const struct judgement *judgement)
{
	size_t violations = judgement->violations.count, doubts = judgement->doubts.count;
	uint64_t calls = 0, cycles = 0;

	page_break(page);
	for (size_t i = 0; i < gate->suppressions.count; i++) {
		const struct suppression *line = &gate->suppressions.items[i];

		if (!judgement->used[i])
			write_quoting(page,
				      long_text("Unused suppression at %s: %s:%s", line->place,
						rule_kind_names[line->kind], line->glob));
	}
	VEC_EACH(excused, &judgement->excused)
		write_quoting(page, long_text("Excused: %.300s broke '%s' only by delays that "
					      "cbtrace itself caused.",
					      node_path(page->snapshot, excused->node).text,
					      excused->rule->text));
	for (size_t i = 0; i < doubts && i < MAX_DOUBTS; i++)
		write_quoting(page, long_text("No evidence: %s.", judgement->doubts.items[i].text));
	if (doubts > MAX_DOUBTS)
		fprintf(page->out, "No evidence: and %zu more reasons.\n", doubts - MAX_DOUBTS);
	VEC_EACH(node, &page->snapshot->nodes)
		if (is_outermost_judged(gate, page->snapshot, node))
			calls += node_count(node);
	VEC_EACH(graph, &page->snapshot->graphs)
		cycles += graph->cycles;
	if (violations)
		fprintf(page->out, "Gate failed: %s", counted(violations, "violation").text);
	else
		fputs(doubts ? "Gate failed: no evidence" : "Gate passed: no violation", page->out);
	if (!calls && (cycles || page->snapshot->whole_machine))
		fprintf(page->out, " in %s", counted(cycles, "cycle").text);
	else
		fprintf(page->out, " in %s", counted(calls, "call").text);
	if (judgement->suppressed)
		fprintf(page->out, "; %zu suppressed", judgement->suppressed);
	if (judgement->in_baseline)
		fprintf(page->out, "; %zu already in the baseline", judgement->in_baseline);
	fputs(".\n", page->out);
}

int text_write_gate(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot, FILE *out,
		    struct cbt_error *error)
{
	static const struct cbt_render_options plain;
	struct page page = { snapshot, &plain, .out = out };
	struct judgement judgement = { 0 };
	int result = judge_snapshot(gate, snapshot, &judgement, error);

	if (result >= 0) {
		VEC_EACH(violation, &judgement.violations)
			text_write_violation(&page, violation);
		write_outcome(&page, gate, &judgement);
	}
	judgement_free(&judgement);
	return fflush(out) || ferror(out) ? fail(error, "cannot write the gate's report: %m")
					  : result;
}
