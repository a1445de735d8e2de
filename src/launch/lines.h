/* Cuts a program's output into lines without terminal escapes, in fixed memory. */
#ifndef LAUNCH_LINES_H
#define LAUNCH_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINE_LIMIT 4096

typedef void line_fn(void *context, const char *line);

enum escape_state {
	ESCAPE_NONE,
	ESCAPE_BEGUN,
	ESCAPE_INTERMEDIATE, /* ESC ( B */
	ESCAPE_CONTROL,	     /* ESC [ 1 m */
	ESCAPE_STRING,	     /* ESC ] 0;title BEL */
};

/* Set on_line and context, and zero the rest. */
struct lines {
	line_fn *on_line;
	void *context;
	uint64_t skipped; /* lines over LINE_LIMIT */
	enum escape_state escape;
	bool after_return, too_long;
	size_t length;
	char text[LINE_LIMIT + 1];
};

void lines_feed(struct lines *lines, const char *bytes, size_t size);

/* The end of the output ends its last line. */
void lines_end(struct lines *lines);

#endif
