/* What the sections of a text report share. */
#ifndef FORMAT_TEXT_PAGE_H
#define FORMAT_TEXT_PAGE_H

#include "diagnose/explain.h"
#include "format/format.h"
#include "format/text/answer.h"
#include "model/words.h"

#define STACK_INDENT 14

struct page {
	const struct cbt_snapshot *snapshot;
	const struct cbt_render_options *options;
	FILE *out;
	bool brief; /* nobody asked for these sections, so long lists are cut, and say so */
	bool started;
	bool out_of_memory;
};

/* A blank line, unless nothing stands above. */
void page_break(struct page *page);

/* "== Title ====...", as wide as OBS's. */
void page_heading(struct page *page, const char *title);

/* One line, coloured by TONE if colour is on. */
void page_line(struct page *page, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);

/* Its context is a page. */
answer_line_fn page_answer_line;

/* TEXT, and blanks up to WIDTH characters. */
void page_pad(struct page *page, const char *text, int width);
/* A blank, and TEXT at the right of WIDTH characters. */
void page_cell(struct page *page, const char *text, int width);
int text_width(const char *text);

/* One frame a line, innermost first. */
void page_stack(struct page *page, const struct stack *stack, int indent, bool with_source);

/* "root > child > node" */
struct long_text node_path(const struct cbt_snapshot *snapshot, const struct node *node);

/* The node after NODE with parents first, or NULL. DEPTH follows along. */
const struct node *next_in_tree(const struct cbt_snapshot *snapshot, const struct node *node,
				int *depth);

#endif
