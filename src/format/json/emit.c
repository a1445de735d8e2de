#include "format/json/emit.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

static void put(struct emitter *emitter, char character)
{
	putc_unlocked(character, emitter->out);
}

static bool breaks_lines(const struct emitter *emitter)
{
	return !emitter->compact && !emitter->flat_depth;
}

static void new_line(struct emitter *emitter)
{
	put(emitter, '\n');
	for (int i = 0; i < emitter->depth; i++)
		emit_word(emitter, "  ");
}

void emit_open(struct emitter *emitter, char bracket, bool flat)
{
	put(emitter, bracket);
	emitter->depth++;
	emitter->flat_depth += flat || emitter->flat_depth;
	emitter->has_item = false;
}

void emit_close(struct emitter *emitter, char bracket)
{
	emitter->depth--;
	if (emitter->has_item && breaks_lines(emitter))
		new_line(emitter);
	if (emitter->flat_depth)
		emitter->flat_depth--;
	put(emitter, bracket);
	emitter->has_item = true;
}

void emit_item(struct emitter *emitter, const char *key)
{
	if (emitter->has_item)
		put(emitter, ',');
	if (breaks_lines(emitter))
		new_line(emitter);
	else if (emitter->has_item && key && !emitter->compact)
		put(emitter, ' ');
	emitter->has_item = true;
	if (key) {
		emit_text(emitter, key);
		emit_word(emitter, emitter->compact ? ":" : ": ");
	}
}

void emit_word(struct emitter *emitter, const char *word)
{
	while (*word)
		put(emitter, *word++);
}

void emit_text(struct emitter *emitter, const char *text)
{
	if (!text) {
		emit_word(emitter, "null");
		return;
	}
	put(emitter, '"');
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || (*text == '<' && emitter->in_script)) {
			fprintf(emitter->out, "\\u%04x", *text);
			continue;
		}
		if (*text == '"' || *text == '\\')
			put(emitter, '\\');
		put(emitter, *text);
	}
	put(emitter, '"');
}

void emit_unsigned(struct emitter *emitter, uint64_t number)
{
	char digits[20];
	int count = 0;

	do {
		digits[count++] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	while (count)
		put(emitter, digits[--count]);
}

void emit_signed(struct emitter *emitter, int64_t number)
{
	if (number < 0)
		put(emitter, '-');
	emit_unsigned(emitter, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void emit_object_item(struct emitter *emitter, const char *key)
{
	emit_item(emitter, key);
	emit_open(emitter, '{', false);
}

void emit_array_item(struct emitter *emitter, const char *key)
{
	emit_item(emitter, key);
	emit_open(emitter, '[', false);
}

void emit_text_item(struct emitter *emitter, const char *key, const char *text)
{
	emit_item(emitter, key);
	emit_text(emitter, text);
}

void emit_format_item(struct emitter *emitter, const char *key, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0) {
		emitter->out_of_memory = true;
		text = NULL;
	}
	va_end(arguments);
	emit_text_item(emitter, key, text);
	free(text);
}

void emit_unsigned_item(struct emitter *emitter, const char *key, uint64_t number)
{
	emit_item(emitter, key);
	emit_unsigned(emitter, number);
}

void emit_signed_item(struct emitter *emitter, const char *key, int64_t number)
{
	emit_item(emitter, key);
	emit_signed(emitter, number);
}

void emit_real_item(struct emitter *emitter, const char *key, double number)
{
	emit_item(emitter, key);
	if (isfinite(number))
		fprintf(emitter->out, "%.17g", number);
	else
		emit_text(emitter, NULL);
}

void emit_bool_item(struct emitter *emitter, const char *key, bool value)
{
	emit_item(emitter, key);
	emit_word(emitter, value ? "true" : "false");
}

void emit_null_item(struct emitter *emitter, const char *key)
{
	emit_text_item(emitter, key, NULL);
}
