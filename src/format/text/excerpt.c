#include "format/text/excerpt.h"

#include <string.h>

#define COLUMNS 80
#define MAX_LINE_ROWS 4
#define MAX_LINES 256
#define ADVICE "Advice: "

struct excerpt_line {
	struct long_text text;
	enum tone tone;
	int depth;
	int parent; /* the line that it belongs to, or -1 */
	int rank;   /* the lowest are chosen first */
	bool chosen;
};

/* From U+3000 on, characters may be double width. */
static int columns_of(char byte)
{
	return (byte & 0xc0) == 0x80 ? 0 : (unsigned char)byte >= 0xe3 ? 2 : 1;
}

int screen_rows(const char *text)
{
	int rows = 0, column = 0;

	for (; *text; text++) {
		if (*text == '\n' || column + columns_of(*text) > COLUMNS) {
			rows++;
			column = 0;
		}
		if (*text != '\n')
			column += columns_of(*text);
	}
	return rows + (column > 0);
}

void screen_clip(struct long_text *line, int rows)
{
	/* A wide character may leave a column free at the end of each row. */
	int room = rows * (COLUMNS - 1) - (int)strlen("...");
	char *end = line->text;

	if (screen_rows(line->text) <= rows)
		return;
	while (*end && (room -= columns_of(*end)) >= 0)
		end++;
	*end = '\0';
	long_text_add(line, "...");
}

bool draft_open(struct draft *draft, struct page *page)
{
	static const struct cbt_render_options plain;

	*draft = (struct draft){ .page = { page->snapshot, &plain, .brief = true } };
	draft->page.out = open_memstream(&draft->text, &draft->size);
	page->out_of_memory |= !draft->page.out;
	return draft->page.out;
}

bool draft_close(struct draft *draft, struct page *page)
{
	bool failed = fclose(draft->page.out) || draft->page.out_of_memory;

	page->out_of_memory |= failed;
	return !failed;
}

/* The first of each sort of line comes before the second, and a problem brings its advice. */
static void rank_line(const struct excerpt *excerpt, struct excerpt_line *line, bool is_advice)
{
	const struct excerpt_line *lines = excerpt->lines.items;

	line->parent = (int)(line - lines) - 1;
	line->rank = line->tone != TONE_BAD;
	for (; line->parent >= 0 && lines[line->parent].depth >= line->depth; line->parent--)
		line->rank += lines[line->parent].depth == line->depth &&
			      lines[line->parent].tone == line->tone;
	if (is_advice)
		line->rank = 0;
	if (line->parent >= 0)
		line->rank += lines[line->parent].rank;
}

void excerpt_add(void *context, enum tone tone, int depth, const char *text)
{
	struct excerpt *excerpt = context;
	struct excerpt_line *line;

	if (excerpt->lines.count == MAX_LINES) {
		excerpt->overflowed = true;
		return;
	}
	line = VEC_ADD(&excerpt->lines);
	if (!line) {
		excerpt->out_of_memory = true;
		return;
	}
	*line = (struct excerpt_line){ long_text("%*s%s", 2 * depth, "", text), tone,
				       .depth = depth };
	excerpt->overflowed |= screen_rows(line->text.text) > MAX_LINE_ROWS;
	screen_clip(&line->text, MAX_LINE_ROWS);
	rank_line(excerpt, line, !strncmp(text, ADVICE, strlen(ADVICE)));
}

int excerpt_choose(struct excerpt *excerpt, int rows)
{
	int used = 0, last_rank = 0;

	VEC_EACH(line, &excerpt->lines)
		last_rank = line->rank > last_rank ? line->rank : last_rank;
	for (int rank = 0; rank <= last_rank; rank++) {
		VEC_EACH(line, &excerpt->lines) {
			if (line->rank != rank)
				continue;
			line->chosen =
				used + screen_rows(line->text.text) <= rows &&
				(line->parent < 0 || excerpt->lines.items[line->parent].chosen);
			used += line->chosen ? screen_rows(line->text.text) : 0;
		}
	}
	return used;
}

bool excerpt_is_cut(const struct excerpt *excerpt)
{
	VEC_EACH(line, &excerpt->lines)
		if (!line->chosen)
			return true;
	return excerpt->overflowed;
}

void excerpt_write(const struct excerpt *excerpt, struct page *page)
{
	VEC_EACH(line, &excerpt->lines)
		if (line->chosen)
			page_line(page, line->tone, "%s", line->text.text);
}

void excerpt_free(struct excerpt *excerpt)
{
	VEC_FREE(&excerpt->lines);
}
