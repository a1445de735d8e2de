#include "cli/gate.h"

#include "cli/input.h"
#include "cli/message.h"

#include <string.h>

#define DEFAULT_AUDIT "syscalls,faults"

static int ask_for_evidence(struct args *args, struct cbt_error *error)
{
	const char *needed = cbt_gate_audits(args->gate);
	const char *asked = args->audit ? args->audit : DEFAULT_AUDIT;
	char *both;
	int result;

	if (cbt_options_set(args->trace, "exit", "ret", error))
		return -1;
	if (!*needed || !strcasecmp(asked, "all"))
		return 0;
	if (!strcasecmp(asked, "none"))
		return cbt_options_set(args->trace, "audit", needed, error);
	if (asprintf(&both, "%s,%s", asked, needed) < 0)
		return fail_memory(error);
	result = cbt_options_set(args->trace, "audit", both, error);
	free(both);
	return result;
}

/* A rule that limits --forbid to some callbacks. */
static bool names_forbidden(const struct args *args)
{
	VEC_EACH(rules, &args->rules)
		if (strcasestr(*rules, ":forbidden"))
			return true;
	return false;
}

static int build_gate(struct args *args, struct cbt_error *error)
{
	args->gate = cbt_gate_new();
	if (!args->gate)
		return fail_memory(error);
	VEC_EACH(rules, &args->rules)
		if (cbt_gate_add_rules(args->gate, *rules, error))
			return -1;
	if (args->forbids && !names_forbidden(args) &&
	    cbt_gate_add_rules(args->gate, "forbidden", error))
		return -1;
	if (args->junit_path &&
	    cbt_gate_save_junit(args->gate, NULL, NULL, args->junit_path, error))
		return -1;
	VEC_EACH(path, &args->suppressions)
		if (cbt_gate_add_suppressions(args->gate, *path, error))
			return -1;
	if (args->baseline_path) {
		args->baseline = input_load(args, args->baseline_path, error);
		if (!args->baseline || cbt_gate_set_baseline(args->gate, args->baseline, error))
			return -1;
	}
	args->gate_is_strict = args->forbids;
	VEC_EACH(rules, &args->rules)
		args->gate_is_strict |= strcasecmp(*rules, "glitch") != 0;
	return args->gate_is_strict ? ask_for_evidence(args, error) : 0;
}

int gate_prepare(struct args *args)
{
	struct cbt_error error;

	return args->rules.count && build_gate(args, &error) ? say_error(&error) : 0;
}

int gate_apply(struct output *output, const struct cbt_snapshot *snapshot)
{
	const struct args *args = output->args;
	struct cbt_error error;
	char *text = NULL;
	size_t size = 0;
	FILE *memory;
	int result;

	if (!args->gate)
		return 0;
	memory = open_memstream(&text, &size);
	result =
		memory ? cbt_gate_check(args->gate, snapshot, memory, &error) : fail_memory(&error);
	if (memory && !fclose(memory))
		output_text(output, text, size);
	free(text);
	if (result < 0)
		return say_error(&error);
	if (args->junit_path &&
	    cbt_gate_save_junit(args->gate, snapshot, args->render, args->junit_path, &error)) {
		say_error(&error);
		output->files_failed = true;
	}
	return result == CBT_GATE_PASSED ? 0 : STATUS_GATE;
}
