/* JSON's punctuation, written as it comes, so that a report of any size needs no memory. */
#ifndef FORMAT_JSON_EMIT_H
#define FORMAT_JSON_EMIT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct emitter {
	FILE *out;
	bool compact; /* no white space at all */
	int depth;
	int flat_depth; /* how many of the open brackets stay on one line */
	bool has_item;	/* the innermost bracket already holds something */
};

void emit_open(struct emitter *emitter, char bracket, bool flat);
void emit_close(struct emitter *emitter, char bracket);

/* Comes before each value within brackets. KEY is NULL in an array. */
void emit_item(struct emitter *emitter, const char *key);

void emit_word(struct emitter *emitter, const char *word);
void emit_text(struct emitter *emitter, const char *text); /* NULL is null */
void emit_unsigned(struct emitter *emitter, uint64_t number);
void emit_signed(struct emitter *emitter, int64_t number);

#endif
