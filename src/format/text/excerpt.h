/* Fitting text into a number of rows on a terminal of 80 columns. */
#ifndef FORMAT_TEXT_EXCERPT_H
#define FORMAT_TEXT_EXCERPT_H

#include "format/text/page.h"

/* How many rows TEXT takes when its lines wrap. */
int screen_rows(const char *text);

/* Cuts LINE to ROWS, and ends it with "..." if it was longer. */
void screen_clip(struct long_text *line, int rows);

/* A page that is written to memory, without colour. */
struct draft {
	struct page page;
	char *text; /* after draft_close; free it either way */
	size_t size;
};

/* When memory runs out, both return false and tell PAGE. */
bool draft_open(struct draft *draft, struct page *page);
bool draft_close(struct draft *draft, struct page *page);

/* Lines, of which the most important are shown. A zeroed one is empty. */
struct excerpt {
	VEC(struct excerpt_line) lines;
	bool overflowed, out_of_memory;
};

/* Its context is an excerpt. */
answer_line_fn excerpt_add;

/* Chooses lines for at most ROWS, and returns how many rows they take. */
int excerpt_choose(struct excerpt *excerpt, int rows);

/* Whether any text is left out. */
bool excerpt_is_cut(const struct excerpt *excerpt);

void excerpt_write(const struct excerpt *excerpt, struct page *page);
void excerpt_free(struct excerpt *excerpt);

#endif
