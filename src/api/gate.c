/* A gate's life, and its rules: KIND, late>SHARE or [HIST.]STATISTIC>LIMIT, after [CALLBACK:]. */
#include "api/gate.h"

#include "plan/values.h"

#include <cbtrace/trace.h>
#include <string.h>
#include <strings.h>

#define MAX_RULES 1000

struct cbt_gate *cbt_gate_new(void)
{
	return calloc(1, sizeof(struct cbt_gate));
}

static void rule_free(struct rule *rule)
{
	free(rule->text);
	free(rule->callback);
}

void cbt_gate_free(struct cbt_gate *gate)
{
	if (!gate)
		return;
	VEC_EACH(rule, &gate->rules)
		rule_free(rule);
	VEC_EACH(line, &gate->suppressions) {
		free(line->glob);
		free(line->place);
	}
	VEC_FREE(&gate->rules);
	VEC_FREE(&gate->suppressions);
	free(gate);
}

int cbt_gate_set_baseline(struct cbt_gate *gate, const struct cbt_snapshot *baseline,
			  struct cbt_error *error)
{
	if (baseline->origin == ORIGIN_FOLDED)
		return fail(error, "folded stacks cannot be a baseline: give a capture (.cbt)");
	if (baseline->origin == ORIGIN_OBS_LOG)
		return fail(error, "an OBS log cannot be a baseline: give a capture (.cbt)");
	gate->baseline = baseline;
	return 0;
}

const char *cbt_gate_audits(const struct cbt_gate *gate)
{
	return gate->audits;
}

char *gate_trim(char *text)
{
	static const char blanks[] = " \t\r\n\v\f", no_break_space[] = "\u00a0";
	size_t length;

	while (*text && (strchr(blanks, *text) || !strncmp(text, no_break_space, 2)))
		text += strchr(blanks, *text) ? 1 : 2;
	for (length = strlen(text); length; text[length] = '\0') {
		if (strchr(blanks, text[length - 1]))
			length--;
		else if (length > 1 && !strcmp(text + length - 2, no_break_space))
			length -= 2;
		else
			break;
	}
	return text;
}

int gate_kind_named(const char *word)
{
	for (int kind = 0; kind < RULE_THRESHOLD; kind++) {
		size_t length = strlen(rule_kind_names[kind]);

		if (!strncasecmp(word, rule_kind_names[kind], length) &&
		    (!word[length] || (kind < FINDING_KINDS && !strcasecmp(word + length, "s"))))
			return kind;
	}
	return -1;
}

static bool parse_measure(const char *text, struct rule *rule)
{
	static const char *const hists[] = {
		[CBT_HIST_DURATION] = "duration.",   [CBT_HIST_ONCPU] = "oncpu.",
		[CBT_HIST_OFFCPU_COUNT] = "offcpu.", [CBT_HIST_INTERVAL] = "interval.",
		[CBT_HIST_WAKEUP] = "wakeup.",
	};
	double share;

	rule->kind = RULE_THRESHOLD;
	for (size_t i = 0; i < ARRAY_LENGTH(hists); i++) {
		if (!strncasecmp(text, hists[i], strlen(hists[i]))) {
			rule->hist = (enum cbt_node_hist)i;
			text += strlen(hists[i]);
			break;
		}
	}
	if (!strcasecmp(text, "max"))
		rule->percentile = 100;
	else if (!strcasecmp(text, "median"))
		rule->percentile = 50;
	else if (!strcasecmp(text, "mean"))
		rule->percentile = STATISTIC_MEAN;
	else if ((*text == 'p' || *text == 'P') &&
		 parse_percentage(long_text("%s%%", text + 1).text, &share) && share > 0 &&
		 share <= 1)
		rule->percentile = share * 100;
	else
		return false;
	return true;
}

static int parse_limit(const char *text, struct rule *rule, struct cbt_error *error)
{
	struct cbt_error cause;

	if (!strcmp(text, "0"))
		return 0;
	if (rule->kind == RULE_LATE) {
		if (parse_percentage(text, &rule->late_share) && rule->late_share < 1)
			return 0;
		return fail_usage(error,
				  "the rule '%.200s' needs a share under 100%%, as in "
				  "'late>0.1%%'",
				  rule->text);
	}
	if (rule->kind != RULE_THRESHOLD)
		return fail_usage(error,
				  "the rule '%.200s' takes no limit: write '%s', and "
				  "--suppress what you accept",
				  rule->text, rule_kind_names[rule->kind]);
	if (rule->hist == CBT_HIST_OFFCPU_COUNT) {
		if (!*text || text[strspn(text, "0123456789")] || strlen(text) > 18)
			return fail_usage(error,
					  "the rule '%.200s' needs a count, as in "
					  "'offcpu.max>0'",
					  rule->text);
		rule->limit = strtoull(text, NULL, 10);
		return 0;
	}
	if (cbt_parse_time(text, &rule->limit, &cause))
		return fail_usage(error, "in the rule '%.200s', %s", rule->text, cause.message);
	return 0;
}

/* A callback's name may hold ':' and '>', so the rule is read from its end. */
static int parse_rule(char *text, struct rule *rule, struct cbt_error *error)
{
	char *colon = strrchr(text, ':'), *measure = colon ? colon + 1 : text;
	char *limit = strchr(measure, '>');

	rule->text = strdup(text);
	if (colon) {
		*colon = '\0';
		rule->callback = strdup(gate_trim(text));
	}
	if (!rule->text || (colon && !rule->callback))
		return fail_memory(error);
	if (limit)
		*limit++ = '\0';
	measure = gate_trim(measure);
	rule->kind = gate_kind_named(measure);
	if ((colon && !*rule->callback) || (rule->kind < 0 && !parse_measure(measure, rule)))
		return fail_usage(error,
				  "'%.200s' is not a rule: use realtime, syscall, alloc, lock, "
				  "library, forbidden, fault, blocked, "
				  "late, glitch, or a limit such as 'p99>2ms', 'late>0.1%%' or "
				  "'process:oncpu.max>1ms'",
				  rule->text);
	if (rule->kind == RULE_GLITCH && (colon || limit))
		return fail_usage(error,
				  "the rule '%.200s' is about the whole run: write 'glitch' alone",
				  rule->text);
	if (!limit && rule->kind == RULE_THRESHOLD)
		return fail_usage(
			error,
			"the rule '%.200s' has no limit; the shell takes an unquoted > as a "
			"redirection, so quote it: --fail-on '%.200s>2ms'",
			rule->text, rule->text);
	return limit ? parse_limit(gate_trim(limit), rule, error) : 0;
}

static int add_rule(struct cbt_gate *gate, char *text, struct cbt_error *error)
{
	struct rule rule = { 0 }, *added = NULL;

	VEC_EACH(earlier, &gate->rules)
		if (!strcmp(earlier->text, text))
			return 0;
	if (gate->rules.count == MAX_RULES)
		return fail_usage(error, "there are more than %d rules", MAX_RULES);
	if (!parse_rule(text, &rule, error) && !(added = VEC_ADD(&gate->rules)))
		fail_memory(error);
	if (!added) {
		rule_free(&rule);
		return -1;
	}
	*added = rule;
	/* Only --forbid can turn on the audit after this one. */
	for (int kind = 0; kind <= FINDING_LIBRARY; kind++) {
		size_t used = strlen(gate->audits);

		if (rule_audit(&rule) & 1U << kind && !strstr(gate->audits, audit_names[kind]))
			snprintf(gate->audits + used, sizeof(gate->audits) - used, "%s%s",
				 used ? "," : "", audit_names[kind]);
	}
	return 0;
}

int cbt_gate_add_rules(struct cbt_gate *gate, const char *rules, struct cbt_error *error)
{
	char *copy = strdup(rules), *rest = copy;
	bool any = false;
	int result = 0;

	if (!copy)
		return fail_memory(error);
	while (rest && !result) {
		char *text = gate_trim(strsep(&rest, ","));

		any |= *text != '\0';
		result = *text ? add_rule(gate, text, error) : 0;
	}
	free(copy);
	return any ? result : fail_usage(error, "no rule was given: try realtime");
}
