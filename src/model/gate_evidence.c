#include "model/gate_evidence.h"

#include "base/text.h"
#include "model/figures.h"
#include "model/totals.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

void judgement_add_doubt(struct judgement *judgement, const struct node *node, const char *text)
{
	struct doubt *doubt = VEC_ADD(&judgement->doubts);

	if (doubt)
		*doubt = (struct doubt){ strdup(text), node };
	if (doubt && doubt->text)
		text_make_printable(doubt->text);
	else
		judgement->out_of_memory = true;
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
		DOUBT(judgement, NULL, "'%s' needs a trace; this kind of file does not record that",
		      rule->text);
		return;
	}
	if (audit & ~snapshot->audit & AUDIT_FORBIDDEN)
		DOUBT(judgement, NULL, "'%s' needs a trace in which each --forbid found a function",
		      rule->text);
	else if (audit & ~snapshot->audit)
		DOUBT(judgement, NULL, "'%s' needs a capture made with --audit %s", rule->text,
		      rule->kind == RULE_REALTIME
			      ? "realtime"
			      : audit_names[rule->kind == RULE_BLOCKED ? FINDING_SYSCALL
								       : rule->kind]);
	VEC_EACH(node, &snapshot->nodes) {
		if (!node_count(node) || !rule_covers(rule, snapshot, node))
			continue;
		ran = true;
		judged |= can_judge(rule, node);
		if (rule->kind == RULE_LATE && node->deadline_ns && !node->late &&
		    deadline_used(node_closest_call(node)) > 1)
			DOUBT(judgement, node,
			      "a call of %s outlasted the deadline before that was in force: give "
			      "--period or --deadline",
			      node_text(snapshot, node).text);
	}
	if (!ran)
		DOUBT(judgement, NULL, "'%s' names no callback that ran", rule->text);
	else if (!judged && rule->kind == RULE_LATE)
		DOUBT(judgement, NULL, "'%s' needs a deadline: give --period or --deadline",
		      rule->text);
	else if (!judged)
		DOUBT(judgement, NULL, "what '%s' is about was measured in no call", rule->text);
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
		DOUBT(judgement, node,
		      "the probes of %s were withdrawn during the run. Name it with -c",
		      node_text(snapshot, node).text);
	else if (idle)
		DOUBT(judgement, node,
		      "%s never ran. Make it run, leave it out, or put CALLBACK: before each rule",
		      node_text(snapshot, node).text);
	else if (node->untimed > node->untimed_audited)
		DOUBT(judgement, node,
		      "%" PRIu64 " of the calls of %s could not be followed to their end",
		      node->untimed - node->untimed_audited, node_text(snapshot, node).text);
	else if (concern & CONCERN_TIMES)
		DOUBT(judgement, node,
		      "%" PRIu64 " of the calls of %s left by a tail call and were not timed. Give "
		      "--skip, or build it with -fno-optimize-sibling-calls",
		      node->untimed, node_text(snapshot, node).text);
}

static bool is_one_of(const char *name, const char *const *globs)
{
	for (; *globs; globs++)
		if (!fnmatch(*globs, name, 0))
			return true;
	return false;
}

/* What the toolchain adds to every library, to run when it is loaded or unloaded. */
static bool is_loading(const struct node *node)
{
	static const char *const functions[] = { "_init",
						 "_fini",
						 "frame_dummy",
						 "*register_tm_clones",
						 "__do_global_dtors_aux",
						 "_GLOBAL__sub_I_*",
						 NULL };

	return is_one_of(node->name, functions);
}

/* That, or what a host calls to learn which plug-ins a file has. */
static bool only_discovers(const struct node *node)
{
	/* clang-format off */
	static const char *const functions[] = {
		"lv2_descriptor", "lv2_lib_descriptor", "lv2ui_descriptor", "lv2_dyn_manifest_*",
		"ladspa_descriptor", "dssi_descriptor",
		"VSTPluginMain", "main_plugin", "GetPluginFactory", "ModuleEntry", "ModuleExit",
		/* CLAP exports only data, so these are its members as people name them. */
		"*clap_entry*", "*clap_init", "*clap_deinit", "*entry_init", "*entry_deinit",
		"*get_factory", "*get_plugin_factory", "*get_plugin_count", "*get_plugin_descriptor",
		NULL
	};
	/* clang-format on */

	if (node->kind != NODE_FUNCTION || node->plugin.format || node->named || !node->name ||
	    !node->module)
		return false;
	/* VST2's older entry point is main. */
	return is_one_of(node->name, functions) || is_loading(node) ||
	       (!strcmp(node->name, "main") && strstr(node->module, ".so"));
}

static bool is_part_of_discovery(const struct cbt_snapshot *snapshot, const struct node *node)
{
	while (node && !only_discovers(node))
		node = snapshot_node(snapshot, node->parent);
	return node;
}

struct module_calls {
	const struct node *discovery;
	bool did_more;
};

static void doubt_discoveries(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
			      struct judgement *judgement)
{
	struct table modules = { 0 };

	VEC_EACH(node, &snapshot->nodes) {
		struct module_calls *calls;

		if (!node_count(node) || !node->module)
			continue;
		calls = table_get(&modules, &node->module, sizeof(char *), sizeof(*calls));
		if (!calls)
			judgement->out_of_memory = true;
		else if (!is_part_of_discovery(snapshot, node))
			calls->did_more = true;
		else if (only_discovers(node) && !is_loading(node) &&
			 concerns(gate, snapshot, node))
			calls->discovery = node;
	}
	TABLE_EACH(const struct module_calls, calls, &modules)
		if (calls->discovery && !calls->did_more)
			DOUBT(judgement, calls->discovery,
			      "in %s only %s was seen to run, which is for discovery and processes "
			      "no audio. Give --preset plugins, or name the audio function with -c",
			      calls->discovery->module, calls->discovery->name);
	table_free(&modules);
}

/* A child's crash may be meant, as in a test that expects one. */
static void doubt_crashes(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
			  struct judgement *judgement)
{
	VEC_EACH(kill, &snapshot->incidents) {
		if (kill->kind != INCIDENT_KILL || kill->pid != snapshot->pid)
			continue;
		VEC_EACH(call, &snapshot->open_calls) {
			const struct node *node = snapshot_node(snapshot, call->node);

			if (node && call->tid == kill->by_tid && concerns(gate, snapshot, node))
				DOUBT(judgement, node, "the process ended by %s in a call of %s",
				      kill->detail ?: "a signal", node_text(snapshot, node).text);
		}
	}
}

void gate_find_doubts(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		      struct judgement *judgement)
{
	unsigned needed = 0;
	bool ran = false;

	VEC_EACH(rule, &gate->rules)
		needed |= rule->kind == RULE_GLITCH ? 0 : evidence_needed(rule);
	/* The verdict weighs its own evidence. */
	if (!needed)
		return;
	VEC_EACH(node, &snapshot->nodes)
		ran |= node_count(node) > 0;
	if (snapshot->origin == ORIGIN_OBS_LOG)
		DOUBT(judgement, NULL, "an OBS log has only summary figures");
	else if (!ran)
		DOUBT(judgement, NULL, "no calls were seen");
	VEC_EACH(node, &snapshot->nodes)
		doubt_node(gate, snapshot, node, judgement);
	doubt_discoveries(gate, snapshot, judgement);
	doubt_crashes(gate, snapshot, judgement);
	VEC_EACH(rule, &gate->rules)
		if (ran && rule->kind != RULE_GLITCH)
			doubt_rule(rule, snapshot, judgement);
	VEC_EACH(loss, &snapshot->losses)
		if (loss_spoils(loss->reason) & needed)
			DOUBT(judgement, NULL, "data was lost (%s): %" PRIu64 " %s", loss->reason,
			      loss->count, loss_meaning(loss->reason) ?: "events");
}
