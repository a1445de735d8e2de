#include "launch/patterns.h"

#include "base/error.h"
#include "launch/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int check_key(const struct launch *launch, const char *text, size_t length,
		     struct cbt_error *error)
{
	if (!length || text[length] != '=')
		return fail_usage(error, "'%s' is not KEY=RE; a key has letters, digits, _ and -",
				  text);
	if (!strncmp(text, "capture=", length + 1))
		return fail_usage(error, "the key 'capture' names the capture; choose another");
	if (patterns_find_key(launch, text, length) >= 0)
		return fail_usage(error, "the key '%.*s' is declared twice", (int)length, text);
	return 0;
}

static regex_t *compile(const char *text, struct cbt_error *error)
{
	regex_t *regex = malloc(sizeof(*regex));
	char reason[128];
	int code;

	if (!regex) {
		fail_memory(error);
		return NULL;
	}
	code = regcomp(regex, text, REG_EXTENDED);
	if (!code)
		return regex;
	regerror(code, regex, reason, sizeof(reason));
	fail_usage(error, "'%s' is not a POSIX extended regular expression: %s", text, reason);
	free(regex);
	return NULL;
}

int patterns_add(struct launch *launch, enum pattern_kind kind, const char *text,
		 struct cbt_error *error)
{
	size_t key_length = strspn(text, KEY_CHARACTERS);
	const char *expression = text;
	struct pattern *pattern;

	if (kind == PATTERN_SCRAPE) {
		if (check_key(launch, text, key_length, error))
			return -1;
		expression += key_length + 1;
	}
	if (strstr(expression, "\\d") && !strstr(expression, "\\\\d"))
		return fail_usage(error, "POSIX expressions have no \\d; write [0-9] in '%s'",
				  expression);
	pattern = VEC_ADD(&launch->patterns);
	if (!pattern)
		return fail_memory(error);
	pattern->kind = kind;
	pattern->regex = compile(expression, error);
	if (!pattern->regex)
		return -1;
	if (kind != PATTERN_SCRAPE)
		return 0;
	if (!pattern->regex->re_nsub)
		return fail_usage(error, "'%s' has no group; put ( ) around the value to keep",
				  expression);
	pattern->key = strndup(text, key_length);
	return pattern->key ? 0 : fail_memory(error);
}

void patterns_free(struct launch *launch)
{
	VEC_EACH(pattern, &launch->patterns) {
		if (pattern->regex)
			regfree(pattern->regex);
		free(pattern->regex);
		free(pattern->key);
	}
	VEC_FREE(&launch->patterns);
}

unsigned patterns_kinds(const struct launch *launch, size_t stage)
{
	unsigned kinds = 0;

	VEC_EACH(pattern, &launch->patterns)
		kinds |= pattern->kind;
	return stage ? kinds & PATTERN_SCRAPE : kinds;
}

int patterns_find_key(const struct launch *launch, const char *key, size_t length)
{
	VEC_EACH(pattern, &launch->patterns)
		if (pattern->key && !strncmp(pattern->key, key, length) && !pattern->key[length])
			return (int)(pattern - launch->patterns.items);
	return -1;
}

static void keep_value(char **value, const char *line, regmatch_t group)
{
	free(*value);
	*value = group.rm_so < 0 ? strdup("")
				 : strndup(line + group.rm_so, (size_t)(group.rm_eo - group.rm_so));
}

unsigned patterns_match(struct launch *launch, size_t stage, const char *line)
{
	unsigned kinds = 0;

	for (size_t i = 0; i < launch->patterns.count; i++) {
		const struct pattern *pattern = &launch->patterns.items[i];
		regmatch_t groups[2];

		/* Finding the groups is the slow part, and few lines match. */
		if (regexec(pattern->regex, line, 0, NULL, 0))
			continue;
		kinds |= pattern->kind;
		if (pattern->key && !regexec(pattern->regex, line, 2, groups, 0))
			keep_value(&launch->stages.items[stage].values[i], line, groups[1]);
	}
	return kinds;
}

struct skipped_note patterns_skipped_note(uint64_t skipped_lines)
{
	struct skipped_note note = { "" };

	if (skipped_lines)
		snprintf(note.text, sizeof(note.text), "; %" PRIu64 " %s over %d KiB %s skipped",
			 skipped_lines, skipped_lines == 1 ? "line" : "lines", LINE_LIMIT / 1024,
			 skipped_lines == 1 ? "was" : "were");
	return note;
}
