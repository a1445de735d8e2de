#include "launch/placeholders.h"

#include "base/error.h"
#include "launch/patterns.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define OPENING "{stage"
#define CAPTURE "{stage0.capture}"

struct placeholder {
	const char *start, *key;
	int length, key_length; /* key_length is 0 if it is malformed */
	size_t stage;
};

static bool find(const char *text, struct placeholder *found)
{
	const char *start = strstr(text, OPENING);
	char *end;

	while (start && !isdigit((unsigned char)start[strlen(OPENING)]))
		start = strstr(start + 1, OPENING);
	if (!start)
		return false;
	found->start = start;
	found->length = (int)strcspn(start, "}");
	found->length += start[found->length] == '}';
	found->stage = strtoul(start + strlen(OPENING), &end, 10);
	found->key = *end == '.' ? end + 1 : "";
	found->key_length = (int)strspn(found->key, KEY_CHARACTERS);
	if (found->key[found->key_length] != '}')
		found->key_length = 0;
	return true;
}

bool placeholders_in(const char *word)
{
	struct placeholder found;

	return find(word, &found);
}

static bool is_capture(const struct placeholder *it)
{
	return !strncmp(it->start, CAPTURE, strlen(CAPTURE));
}

static int check(struct launch *launch, size_t stage, const struct placeholder *it,
		 struct cbt_error *error)
{
	if (!it->key_length)
		return fail_usage(error, "stage %zu: %.*s is malformed; write {stageN.KEY} or %s",
				  stage, it->length, it->start, CAPTURE);
	if (it->stage >= stage)
		return fail_usage(error, "stage %zu: %.*s does not name an earlier stage", stage,
				  it->length, it->start);
	if (is_capture(it))
		launch->needs_capture = true;
	else if (!strncmp(it->key, "capture}", strlen("capture}")))
		return fail_usage(error, "stage %zu: only stage 0 is traced; write %s", stage,
				  CAPTURE);
	else if (patterns_find_key(launch, it->key, (size_t)it->key_length) < 0)
		return fail_usage(error,
				  "stage %zu: the key in %.*s is undeclared; add --scrape %.*s=RE",
				  stage, it->length, it->start, it->key_length, it->key);
	return 0;
}

int placeholders_check(struct launch *launch, struct cbt_error *error)
{
	struct placeholder it;

	for (size_t stage = 1; stage < launch->stages.count; stage++)
		VEC_EACH(word, &launch->stages.items[stage].words)
			for (const char *at = *word; find(at, &it); at = it.start + it.length)
				if (check(launch, stage, &it, error))
					return -1;
	return 0;
}

static const char *value_of(const struct launch *launch, const struct placeholder *it,
			    struct cbt_error *error)
{
	const struct launch_stage *source = &launch->stages.items[it->stage];
	const char *value;

	if (is_capture(it))
		return launch->capture;
	value = source->values[patterns_find_key(launch, it->key, (size_t)it->key_length)];
	if (!value)
		fail(error, "%.*s is unmatched: no line of stage %zu matched --scrape %.*s%s",
		     it->length, it->start, it->stage, it->key_length, it->key,
		     patterns_skipped_note(source->skipped_lines).text);
	return value;
}

static int fill_word(const struct launch *launch, char **word, struct cbt_error *error)
{
	struct placeholder it;

	for (size_t done = 0; find(*word + done, &it);) {
		const char *value = value_of(launch, &it, error);
		int before = (int)(it.start - *word);
		char *filled;

		if (!value)
			return -1;
		if (asprintf(&filled, "%.*s%s%s", before, *word, value, it.start + it.length) < 0)
			return fail_memory(error);
		free(*word);
		*word = filled;
		done = (size_t)before + strlen(value);
	}
	return 0;
}

int placeholders_fill(struct launch *launch, size_t stage, struct cbt_error *error)
{
	VEC_EACH(word, &launch->stages.items[stage].words)
		if (fill_word(launch, word, error))
			return -1;
	return 0;
}
