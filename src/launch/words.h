/* Argument lists, read and written with a shell's quoting. No shell ever runs. */
#ifndef LAUNCH_WORDS_H
#define LAUNCH_WORDS_H

#include <cbtrace/error.h>
#include <stdbool.h>
#include <stddef.h>

/* Owns its strings, and ends in NULL once it has one. A zeroed list is empty. */
struct words {
	char **items;
	size_t count, capacity;
};

/* Each is false when out of memory. words_take owns WORD either way, which may be NULL. */
bool words_take(struct words *words, char *word);
bool words_add(struct words *words, const char *word);
void words_free(struct words *words);

/* Honours '', "" and backslashes. Everything else, $ and | included, is plain text. */
int words_split(const char *command, struct words *words, struct cbt_error *error);

/* A command that a shell would split into WORDS again; NULL when out of memory. */
char *words_quote(const struct words *words);

#endif
