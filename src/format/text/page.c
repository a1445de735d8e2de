#include "format/text/page.h"

#include <stdarg.h>

#define HEADING_WIDTH 49
#define MAX_PATH_NAMES 4

void page_break(struct page *page)
{
	if (page->started)
		fputc('\n', page->out);
	page->started = true;
}

void page_heading(struct page *page, const char *title)
{
	bool bold = page->options->colour;

	page_break(page);
	fprintf(page->out, "%s== %s ==", bold ? "\033[1m" : "", title);
	for (int width = text_width(title) + 6; width < HEADING_WIDTH; width++)
		fputc('=', page->out);
	fputs(bold ? "\033[0m\n" : "\n", page->out);
}

void page_line(struct page *page, enum tone tone, const char *format, ...)
{
	static const char *const colours[] = {
		[TONE_GOOD] = "\033[32m",
		[TONE_WARNING] = "\033[33m",
		[TONE_BAD] = "\033[31m",
	};
	const char *colour = page->options->colour ? colours[tone] : NULL;
	va_list args;

	fputs(colour ?: "", page->out);
	va_start(args, format);
	vfprintf(page->out, format, args);
	va_end(args);
	fputs(colour ? "\033[0m\n" : "\n", page->out);
	page->started = true;
}

void page_answer_line(void *context, enum tone tone, int depth, const char *text)
{
	page_line(context, tone, "%*s%s", 2 * depth, "", text);
}

int text_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void page_cell(struct page *page, const char *text, int width)
{
	int blanks = width - text_width(text);

	fprintf(page->out, " %*s%s", blanks > 0 ? blanks : 0, "", text);
}

void page_pad(struct page *page, const char *text, int width)
{
	int blanks = width - text_width(text);

	fprintf(page->out, "%s%*s", text, blanks > 0 ? blanks : 0, "");
}

void page_stack(struct page *page, const struct stack *stack, int indent, bool with_source)
{
	for (size_t i = 0; stack && i < stack->count; i++)
		fprintf(page->out, "%*s%s\n", indent, "",
			(with_source ? frame_text_with_source : frame_text)(&stack->frames[i])
				.text);
	if (!stack || stack->truncated)
		fprintf(page->out, "%*s[%s]\n", indent, "", stack ? "truncated" : "unknown stack");
}

struct long_text node_path(const struct cbt_snapshot *snapshot, const struct node *node)
{
	struct long_text path = node_text(snapshot, node);

	for (int names = 1; node && node->parent != NO_NODE; names++) {
		if (names == MAX_PATH_NAMES)
			return long_text("... > %s", path.text);
		node = snapshot_node(snapshot, node->parent);
		path = long_text("%.300s > %s", node_text(snapshot, node).text, path.text);
	}
	return path;
}

const struct node *next_in_tree(const struct cbt_snapshot *snapshot, const struct node *node,
				int *depth)
{
	if (node->first_child != NO_NODE) {
		++*depth;
		return snapshot_node(snapshot, node->first_child);
	}
	while (node->next_sibling == NO_NODE && node->parent != NO_NODE) {
		--*depth;
		node = snapshot_node(snapshot, node->parent);
	}
	return snapshot_node(snapshot, node->next_sibling);
}
