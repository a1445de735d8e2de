/* Writes JSON as it comes, so that a report of any size needs no memory. */
#ifndef FORMAT_JSON_EMIT_H
#define FORMAT_JSON_EMIT_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct emitter {
	FILE *out;
	bool compact;	    /* no white space at all */
	bool in_script;	    /* escapes '<', so that no text can end an HTML <script> */
	bool out_of_memory; /* set by emit_format_item alone */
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

/* An item and its value in one call. End an object or an array with emit_close. */
void emit_object_item(struct emitter *emitter, const char *key);
void emit_array_item(struct emitter *emitter, const char *key);
void emit_text_item(struct emitter *emitter, const char *key, const char *text);
void emit_format_item(struct emitter *emitter, const char *key, const char *format, ...)
	PRINTF_LIKE(3, 4);
void emit_unsigned_item(struct emitter *emitter, const char *key, uint64_t number);
void emit_signed_item(struct emitter *emitter, const char *key, int64_t number);
void emit_real_item(struct emitter *emitter, const char *key,
		    double number); /* null if not finite */
void emit_bool_item(struct emitter *emitter, const char *key, bool value);
void emit_null_item(struct emitter *emitter, const char *key);

#endif
