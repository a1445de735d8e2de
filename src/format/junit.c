#include "format/junit.h"

#include "format/judge.h"
#include "format/text/gate.h"
#include "format/web/web.h"
#include "model/plugins.h"

#include <inttypes.h>
#include <string.h>

/* One node, or with none the run as a whole. */
struct test_case {
	const struct node *node;
	const struct violation *first_violation;
	const struct doubt *first_doubt;
	int first; /* the earliest node of its plug-in instance, or its own */
	bool listed;
};

struct suite {
	const struct cbt_snapshot *snapshot;
	struct judgement judgement;
	struct test_case *cases; /* by node, and then the run's */
	size_t count;
	FILE *out;
};

/* What happens beneath a plug-in is the plug-in's. */
static struct test_case *case_of(const struct suite *suite, const struct node *node)
{
	const struct node *plugin = node ? plugin_node_of(suite->snapshot, node->id) : NULL;

	if (plugin)
		return &suite->cases[suite->cases[plugin->id].first];
	return &suite->cases[node ? (size_t)node->id : suite->count - 1];
}

/* An instance has a node under each cycle that runs it. */
static int first_node_like(const struct cbt_snapshot *snapshot, const struct node *node)
{
	const struct plugin_key key = plugin_instance_key(&node->plugin, node);

	for (int id = 0; node->plugin.format && id < node->id; id++) {
		const struct node *other = snapshot_node(snapshot, id);
		const struct plugin_key others = plugin_instance_key(&other->plugin, other);

		if (!memcmp(&key, &others, sizeof(key)))
			return id;
	}
	return node->id;
}

/* A doubt about the whole run is one about each case. */
static bool bears_on(const struct suite *suite, const struct doubt *doubt,
		     const struct test_case *test)
{
	return !doubt->node || case_of(suite, doubt->node) == test;
}

static void list_cases(struct suite *suite, const struct cbt_gate *gate)
{
	struct test_case *run = case_of(suite, NULL);
	bool any = false;

	VEC_EACH(node, &suite->snapshot->nodes)
		suite->cases[node->id] =
			(struct test_case){ node, .first = first_node_like(suite->snapshot, node) };
	VEC_EACH(rule, &gate->rules) {
		run->listed |= rule->kind == RULE_GLITCH;
		VEC_EACH(node, &suite->snapshot->nodes)
			if (node_count(node) && rule_covers(rule, suite->snapshot, node))
				any = case_of(suite, node)->listed = true;
	}
	run->listed |= !any;
	VEC_EACH(violation, &suite->judgement.violations) {
		struct test_case *test = case_of(suite, violation->node);

		test->first_violation = test->first_violation ?: violation;
		test->listed = true;
	}
	VEC_EACH(doubt, &suite->judgement.doubts)
		if (doubt->node)
			case_of(suite, doubt->node)->listed = true;
	for (struct test_case *test = suite->cases; test <= run; test++)
		VEC_EACH(doubt, &suite->judgement.doubts)
			if (!test->first_doubt && bears_on(suite, doubt, test))
				test->first_doubt = doubt;
}

/* XML has no way to write U+FFFE and U+FFFF, which printable text may hold. */
static void write_text(FILE *out, char *text)
{
	for (char *at = text; (at = strstr(at, "\xef\xbf")); at += 2)
		if (at[2] == '\xbe' || at[2] == '\xbf')
			memset(at, '?', 3);
	markup_write(text, out);
}

static void write_attribute(FILE *out, const char *name, struct long_text value)
{
	text_make_printable(value.text);
	fprintf(out, " %s=\"", name);
	write_text(out, value.text);
	fputc('"', out);
}

static bool write_failure(const struct suite *suite, const struct test_case *test)
{
	static const struct cbt_render_options plain;
	char *text = NULL;
	size_t size = 0;
	struct page page = { suite->snapshot, &plain, .out = open_memstream(&text, &size) };
	bool written;

	if (!page.out)
		return false;
	VEC_EACH(violation, &suite->judgement.violations)
		if (case_of(suite, violation->node) == test)
			text_write_violation(&page, violation);
	written = !fclose(page.out);
	if (written) {
		fputs("      <failure", suite->out);
		write_attribute(suite->out, "type",
				long_text("%s", test->first_violation->rule->text));
		write_attribute(suite->out, "message",
				long_text("%.*s", (int)strcspn(text, "\n"), text));
		fputc('>', suite->out);
		write_text(suite->out, text);
		fputs("</failure>\n", suite->out);
	}
	free(text);
	return written;
}

static void write_error(const struct suite *suite, const struct test_case *test)
{
	fputs("      <error type=\"no evidence\"", suite->out);
	write_attribute(suite->out, "message",
			long_text("No evidence: %s.", test->first_doubt->text));
	fputc('>', suite->out);
	VEC_EACH(doubt, &suite->judgement.doubts) {
		if (bears_on(suite, doubt, test)) {
			write_text(suite->out, doubt->text);
			fputs(".\n", suite->out);
		}
	}
	fputs("</error>\n", suite->out);
}

/* Names must stay the same from run to run, so that CI can follow a case. */
static struct long_text case_name(const struct suite *suite, const struct node *node)
{
	if (!node)
		return long_text("%s", "the whole run");
	if (!node->plugin.name)
		return node_path(suite->snapshot, node);
	return node->plugin.instance > 1
		       ? long_text("%s #%d", node->plugin.name, node->plugin.instance)
		       : long_text("%s", node->plugin.name);
}

static bool write_case(const struct suite *suite, const struct test_case *test)
{
	const struct node *node = test->node;
	const char *group = node ? node->plugin.id ?: node->module : NULL;
	uint64_t ns = node ? node->duration.sum : suite->snapshot->elapsed_ns;
	bool written = true;

	fputs("    <testcase", suite->out);
	write_attribute(suite->out, "classname",
			long_text("%s", group ?: subject_of(suite->snapshot)));
	write_attribute(suite->out, "name", case_name(suite, node));
	fprintf(suite->out, " time=\"%" PRIu64 ".%06" PRIu64 "\">\n", ns / 1000000000,
		ns / 1000 % 1000000);
	if (test->first_violation)
		written = write_failure(suite, test);
	else if (test->first_doubt)
		write_error(suite, test);
	fputs("    </testcase>\n", suite->out);
	return written;
}

static bool write_suite(const struct suite *suite)
{
	size_t tests = 0, failures = 0, errors = 0;
	const struct test_case *end = suite->cases + suite->count;
	struct long_text totals;
	bool written = true;

	for (const struct test_case *test = suite->cases; test < end; test++) {
		tests += test->listed;
		failures += test->first_violation != NULL;
		errors += test->listed && !test->first_violation && test->first_doubt;
	}
	totals =
		long_text("tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", tests, failures, errors);
	fprintf(suite->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
		"  <testsuite name=\"cbtrace\" %s>\n",
		totals.text, totals.text);
	for (const struct test_case *test = suite->cases; test < end; test++)
		written &= !test->listed || write_case(suite, test);
	fputs("  </testsuite>\n</testsuites>\n", suite->out);
	return written;
}

int junit_write(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot, FILE *out,
		struct cbt_error *error)
{
	struct suite suite = { snapshot, .count = snapshot->nodes.count + 1, .out = out };
	int result = judge_snapshot(gate, snapshot, &suite.judgement, error);

	if (result >= 0) {
		suite.cases = calloc(suite.count, sizeof(*suite.cases));
		if (suite.cases)
			list_cases(&suite, gate);
		result = suite.cases && write_suite(&suite) ? 0 : fail_memory(error);
	}
	free(suite.cases);
	judgement_free(&suite.judgement);
	return result;
}
