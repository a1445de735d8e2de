/* --start-on, --stop-on, --mark and --scrape. */
#ifndef LAUNCH_PATTERNS_H
#define LAUNCH_PATTERNS_H

#include "launch/launch.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* TEXT is a POSIX extended expression; for PATTERN_SCRAPE, KEY=RE. */
int patterns_add(struct launch *launch, enum pattern_kind kind, const char *text,
		 struct cbt_error *error);
void patterns_free(struct launch *launch);

/* The kinds of pattern that apply to a stage, as bits. Later stages are only scraped. */
unsigned patterns_kinds(const struct launch *launch, size_t stage);

/* The index of the pattern with this key, or -1. */
int patterns_find_key(const struct launch *launch, const char *key, size_t length);

/* Keeps what LINE gives for the stage's keys, and returns the kinds that matched. */
unsigned patterns_match(struct launch *launch, size_t stage, const char *line);

/* "" or "; 2 lines over 4 KiB were skipped", for messages about what never matched. */
struct skipped_note {
	char text[64];
};
struct skipped_note patterns_skipped_note(uint64_t skipped_lines);

#endif
