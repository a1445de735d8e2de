#include "launch/lines.h"

#include <string.h>

#define ESC '\033'

static void end_line(struct lines *lines)
{
	lines->text[lines->length] = '\0';
	if (lines->too_long)
		lines->skipped++;
	else
		lines->on_line(lines->context, lines->text);
	lines->length = 0;
	lines->too_long = false;
	/* An escape that never ends must not swallow the lines after it. */
	lines->escape = ESCAPE_NONE;
}

/* The grammar is that of ECMA-48. */
static enum escape_state continue_escape(enum escape_state state, char byte)
{
	bool intermediate = byte >= ' ' && byte <= '/';

	switch (state) {
	case ESCAPE_BEGUN:
		if (byte == '[')
			return ESCAPE_CONTROL;
		if (strchr("]PX^_", byte))
			return ESCAPE_STRING;
		return intermediate ? ESCAPE_INTERMEDIATE : ESCAPE_NONE;
	case ESCAPE_INTERMEDIATE:
		return intermediate ? state : ESCAPE_NONE;
	case ESCAPE_CONTROL:
		return byte >= ' ' && byte <= '?' ? state : ESCAPE_NONE;
	default:
		return byte == '\a' ? ESCAPE_NONE : state;
	}
}

static void feed_byte(struct lines *lines, char byte)
{
	bool completes_crlf = byte == '\n' && lines->after_return;

	lines->after_return = byte == '\r';
	if (completes_crlf || byte == '\0')
		return;
	if (byte == '\n' || byte == '\r')
		end_line(lines);
	else if (byte == ESC)
		lines->escape = ESCAPE_BEGUN;
	else if (lines->escape != ESCAPE_NONE)
		lines->escape = continue_escape(lines->escape, byte);
	else if (lines->length < LINE_LIMIT)
		lines->text[lines->length++] = byte;
	else
		lines->too_long = true;
}

void lines_feed(struct lines *lines, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		feed_byte(lines, bytes[i]);
}

void lines_end(struct lines *lines)
{
	if (lines->length)
		end_line(lines);
}
