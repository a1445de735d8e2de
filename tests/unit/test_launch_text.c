/* The parts of a launch that only read text: words, lines, patterns and placeholders. */
#include "launch/lines.h"
#include "launch/patterns.h"
#include "launch/placeholders.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

static char joined[2 * LINE_LIMIT];
static struct cbt_error error;

static void join(void *context, const char *text)
{
	size_t used = strlen(joined);

	(void)context;
	snprintf(joined + used, sizeof(joined) - used, "<%s>", text);
}

static const char *join_words(const struct words *words)
{
	joined[0] = '\0';
	VEC_EACH(word, words)
		join(NULL, *word);
	return joined;
}

static void commands_split_as_in_a_shell_and_quote_back(void **state)
{
	static const char *const cases[][3] = {
		{ " a\tb  c ", "<a><b><c>", "a b c" },
		{ "a '' \"\" 'b c'd", "<a><><><b cd>", "a '' '' 'b cd'" },
		{ "a\\ b \"c\\\"\\d\" 'e\\'", "<a b><c\"\\d><e\\>", "'a b' 'c\"\\d' 'e\\'" },
		{ "a $HOME *;b >c", "<a><$HOME><*;b><>c>", "a '$HOME' '*;b' '>c'" },
		{ "a \\\n \"it's\"", "<a><it's>", "a 'it'\\''s'" },
		{ "A=1 --b=2", "<A=1><--b=2>", "'A=1' --b=2" },
		{ "time time", "<time><time>", "'time' time" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct words words = { 0 };
		char *quoted;

		assert_int_equal(words_split(cases[i][0], &words, &error), 0);
		assert_string_equal(join_words(&words), cases[i][1]);
		assert_null(words.items[words.count]);
		quoted = words_quote(&words);
		assert_string_equal(quoted, cases[i][2]);
		free(quoted);
		words_free(&words);
	}
}

static uint64_t read_bytewise(const char *output)
{
	struct lines lines = { .on_line = join };

	joined[0] = '\0';
	for (; *output; output++)
		lines_feed(&lines, output, 1);
	lines_end(&lines);
	return lines.skipped;
}

static void lines_end_in_any_way_and_lose_their_escapes(void **state)
{
	static const char *const cases[][2] = {
		{ "a\nb\r\nc\rd", "<a><b><c><d>" },
		{ "a\n\nb\n", "<a><><b>" },
		{ "\033[1;31mx\033[0mrun\033[K\n", "<xrun>" },
		{ "\033]0;title\aa\033]8;;link\033\\b\033(Bc\0337d", "<abcd>" },
		{ "a\033]never ended\nb\033[\nc", "<a><b><c>" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		assert_int_equal(read_bytewise(cases[i][0]), 0);
		assert_string_equal(joined, cases[i][1]);
	}
}

static void only_lines_over_the_limit_are_skipped(void **state)
{
	char output[LINE_LIMIT + 8];

	(void)state;
	snprintf(output, sizeof(output), "%*s\nb", LINE_LIMIT, "a");
	assert_int_equal(read_bytewise(output), 0);
	assert_int_equal(strlen(joined), LINE_LIMIT + strlen("<><b>"));
	snprintf(output, sizeof(output), "%*s\nb", LINE_LIMIT + 1, "a");
	assert_int_equal(read_bytewise(output), 1);
	assert_string_equal(joined, "<b>");
}

static int prepare(struct launch *launch, const char *scrape, const char *command)
{
	assert_int_equal(launch_init(launch, &error), 0);
	launch->capture = "/a b.cbt";
	return patterns_add(launch, PATTERN_SCRAPE, scrape, &error) ||
	       launch_add_stage(launch, command, &error) || launch_prepare(launch, &error);
}

static void the_last_value_fills_its_placeholder_within_one_word(void **state)
{
	struct launch launch;

	(void)state;
	assert_int_equal(prepare(&launch, "id=^id (.*)$",
				 "up {stage0.capture} ={stage0.id}={stage0.id} {x}"),
			 0);
	assert_true(launch.needs_capture);
	assert_int_equal(patterns_match(&launch, 0, "id first"), PATTERN_SCRAPE);
	assert_int_equal(patterns_match(&launch, 0, "id ' {stage0.id}"), PATTERN_SCRAPE);
	assert_int_equal(patterns_match(&launch, 0, "no id here"), 0);
	assert_int_equal(placeholders_fill(&launch, 1, &error), 0);
	assert_string_equal(join_words(&launch.stages.items[1].words),
			    "<up></a b.cbt><=' {stage0.id}=' {stage0.id}><{x}>");
	launch_free(&launch);
}

static void an_unmatched_key_mentions_skipped_lines(void **state)
{
	struct launch launch;

	(void)state;
	assert_int_equal(prepare(&launch, "id=(x)", "up {stage0.id}"), 0);
	launch.stages.items[0].skipped_lines = 2;
	assert_int_equal(placeholders_fill(&launch, 1, &error), -1);
	assert_non_null(strstr(error.message, "unmatched"));
	assert_non_null(strstr(error.message, "2 lines over 4 KiB"));
	launch_free(&launch);
}

static void bad_patterns_and_placeholders_are_usage_errors(void **state)
{
	static const char *const cases[][3] = {
		{ "(x)", "a", "KEY=RE" },
		{ "id=x", "a", "no group" },
		{ "id=(x", "a", "regular expression" },
		{ "id=(\\d+)", "a", "[0-9]" },
		{ "capture=(x)", "a", "choose another" },
		{ "id=(x)", " ", "empty" },
		{ "id=(x)", "a 'b", "quote" },
		{ "id=(x)", "a {stage0.i}", "undeclared" },
		{ "id=(x)", "a {stage1.id}", "earlier stage" },
		{ "id=(x)", "a {stage99999999999999999999.id}", "earlier stage" },
		{ "id=(x)", "a {stage0}", "malformed" },
		{ "id=(x)", "a {stage0.id", "malformed" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct launch launch;

		assert_true(prepare(&launch, cases[i][0], cases[i][1]));
		assert_int_equal(error.status, CBT_BAD_USAGE);
		assert_non_null(strstr(error.message, cases[i][2]));
		launch_free(&launch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commands_split_as_in_a_shell_and_quote_back),
		cmocka_unit_test(lines_end_in_any_way_and_lose_their_escapes),
		cmocka_unit_test(only_lines_over_the_limit_are_skipped),
		cmocka_unit_test(the_last_value_fills_its_placeholder_within_one_word),
		cmocka_unit_test(an_unmatched_key_mentions_skipped_lines),
		cmocka_unit_test(bad_patterns_and_placeholders_are_usage_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
