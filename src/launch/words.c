#include "launch/words.h"

#include "base/error.h"
#include "base/vec.h"

#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define NEEDS_NO_QUOTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

bool words_take(struct words *words, char *word)
{
	size_t count = words->count;

	/* The second slot, zeroed, is the terminator. */
	for (int slot = 0; slot < 2; slot++) {
		if (!word || !VEC_ADD(words)) {
			words->count = count;
			free(word);
			return false;
		}
	}
	words->items[count] = word;
	words->count = count + 1;
	return true;
}

bool words_add(struct words *words, const char *word)
{
	return words_take(words, strdup(word));
}

void words_free(struct words *words)
{
	VEC_EACH(word, words)
		free(*word);
	VEC_FREE(words);
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, BLANKS);
		if (at[0] != '\\' || at[1] != '\n')
			return at;
		at += 2;
	}
}

/* Copies the word at AT without its quoting, and returns its end; NULL if a quote stays open. */
static const char *read_word(const char *at, char *word)
{
	char quote = 0;

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		bool escapes = *at == '\\' && at[1] &&
			       (!quote || (quote == '"' && strchr("\"\\$`\n", at[1])));

		if (escapes) {
			if (*++at != '\n')
				*word++ = *at;
		} else if (*at == quote) {
			quote = 0;
		} else if (!quote && (*at == '\'' || *at == '"')) {
			quote = *at;
		} else {
			*word++ = *at;
		}
	}
	*word = '\0';
	return quote ? NULL : at;
}

int words_split(const char *command, struct words *words, struct cbt_error *error)
{
	char *word = malloc(strlen(command) + 1);
	int result = 0;

	if (!word)
		return fail_memory(error);
	for (const char *at = skip_blanks(command); *at && !result; at = skip_blanks(at)) {
		at = read_word(at, word);
		if (!at) {
			result = fail_usage(error, "a quote is left open in: %s", command);
			break;
		}
		if (!words_add(words, word))
			result = fail_memory(error);
	}
	free(word);
	return result;
}

/* Whether a shell would take WORD, at the start of a command, for anything but a program. */
static bool is_syntax(const char *word)
{
	static const char *const keywords[] = { "case",	 "coproc",   "do",     "done", "elif",
						"else",	 "esac",     "fi",     "for",  "if",
						"in",	 "function", "select", "then", "time",
						"until", "while" };

	for (size_t i = 0; i < ARRAY_LENGTH(keywords); i++)
		if (!strcmp(word, keywords[i]))
			return true;
	return strchr(word, '=') != NULL;
}

static void put_word(FILE *out, const char *word, bool first)
{
	if (*word && !word[strspn(word, NEEDS_NO_QUOTES)] && !(first && is_syntax(word))) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	}
	fputc('\'', out);
}

char *words_quote(const struct words *words)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < words->count; i++) {
		if (i)
			fputc(' ', out);
		put_word(out, words->items[i], i == 0);
	}
	if (fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}
