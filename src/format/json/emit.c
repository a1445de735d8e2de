#include "format/json/emit.h"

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

/* A snapshot's text is printable UTF-8, so only two characters need an escape. */
void emit_text(struct emitter *emitter, const char *text)
{
	if (!text) {
		emit_word(emitter, "null");
		return;
	}
	put(emitter, '"');
	for (; *text; text++) {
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
