#include "cli/top/draw.h"

#include "cli/top/cells.h"
#include "cli/top/draw_graphs.h"
#include "diagnose/pipelines/standing.h"
#include "model/words.h"

#include <inttypes.h>
#include <string.h>

#define FIGURES_WIDTH ((COLUMN_COUNT - 1) * CELL_WIDTH)
#define MIN_NAME_WIDTH 12
#define MIN_COLUMNS (MIN_NAME_WIDTH + FIGURES_WIDTH)
#define MIN_LINES 8
#define FIXED_LINES 5 /* title, headings, tabs, status and keys */
#define PANE_INDENT 4

static const char *const headings[COLUMN_COUNT] = { "CALLBACK", "RATE", "MEDIAN", "P99",
						    "MAX",	"LOAD", "LATE",	  "SYSC" };

static int spark_width(void)
{
	int width = (COLS - FIGURES_WIDTH - MIN_NAME_WIDTH) / 2;

	return width > HISTORY_LENGTH ? HISTORY_LENGTH : width;
}

static int name_width(void)
{
	return COLS - FIGURES_WIDTH - spark_width();
}

static void fill_line(int y, attr_t style)
{
	mvhline(y, 0, ' ' | style, COLS);
}

static void put_cell(int y, enum column column, attr_t style, const char *text)
{
	cell_put(y, name_width() + (int)column * CELL_WIDTH, style, text);
}

static struct short_text cell_text(enum column column, double value)
{
	if (column >= COLUMN_MEDIAN && column <= COLUMN_MAX)
		return cell_time(value);
	if (column == COLUMN_SYSCALLS && value > 0 && value < 0.05)
		return (struct short_text){ "<0.1" };
	return cell_number(value, column != COLUMN_LATE, column == COLUMN_LOAD ? "%" : "");
}

/* Scaled to its own highest bar; a bar past the deadline stands out. */
static void draw_sparkline(int y, const struct entry *entry, attr_t style)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const ascii[] = { "_", ".", ",", "-", "=", "+", "*", "#" };
	int bars = spark_width() - 1;
	uint64_t highest = 0;

	for (int age = 0; age < bars; age++)
		highest = entry->worst[age] > highest ? entry->worst[age] : highest;
	for (int age = 0; age < bars; age++) {
		uint64_t worst = entry->worst[age];
		bool late = entry->budget_ns && worst > entry->budget_ns;

		if (worst)
			screen_put(y, COLS - 1 - age, 1, late ? screen_alarm() : style & ~A_REVERSE,
				   (screen_has_utf8() ? blocks : ascii)[worst * 7 / highest]);
	}
}

static void draw_row(const struct view *view, int y, const struct entry *entry, attr_t style)
{
	int indent = entry->depth < name_width() / 2 ? entry->depth : name_width() / 2;
	char name[512];

	snprintf(name, sizeof(name), "%*s%c %.400s", indent, "",
		 !entry->children.count ? ' '
		 : entry->folded	? '+'
					: '-',
		 node_text(view->snapshot, model_node(entry->node)).text);
	mvhline(y, 0, ' ' | style, COLS - spark_width());
	screen_put(y, 0, name_width(), style, name);
	for (enum column column = COLUMN_RATE; column < COLUMN_COUNT; column++) {
		bool alarm = column == COLUMN_LATE && entry->values[column] > 0;

		put_cell(y, column, style | (alarm ? screen_alarm() : 0),
			 cell_text(column, entry->values[column]).text);
	}
	draw_sparkline(y, entry, style);
}

static void draw_table(struct view *view, int height)
{
	size_t selected = view_selected_row(view), shown = (size_t)height;

	for (enum column column = COLUMN_RATE; column < COLUMN_COUNT; column++)
		put_cell(1, column, A_BOLD | (view->sort == column ? A_REVERSE : 0),
			 headings[column]);
	screen_put(1, 2, name_width(), A_BOLD, headings[COLUMN_NAME]);
	if (spark_width() > 6)
		screen_put(1, COLS - 5, 5, A_BOLD, "WORST");
	if (!view->rows.count) {
		screen_put(2, 2, COLS, A_NORMAL, "No callback has run yet.");
		return;
	}
	view->first_row = first_row_to_show(view->first_row, selected, shown, view->rows.count);
	for (size_t row = view->first_row; row < view->first_row + shown; row++)
		draw_row(view, 2 + (int)(row - view->first_row), view->rows.items[row],
			 row == selected ? A_REVERSE : A_NORMAL);
}

static void draw_title(const struct view *view)
{
	uint64_t seconds = cbt_snapshot_elapsed_ns(view->snapshot) / 1000000000;
	uint64_t lost = cbt_snapshot_lost(view->snapshot);
	struct long_text subject =
		long_text("%.32s (pid %d)", cbt_snapshot_comm(view->snapshot) ?: "?",
			  cbt_snapshot_pid(view->snapshot));
	char text[256];

	if (view->snapshot->whole_machine)
		subject = long_text(graph_view_has_audio(&view->graphs) ? "all audio"
									: "waiting for audio");
	snprintf(text, sizeof(text),
		 "cbtrace top  %.64s  %" PRIu64 ":%02" PRIu64 ":%02" PRIu64 "  ", subject.text,
		 seconds / 3600, seconds / 60 % 60, seconds % 60);
	screen_put(0, 0, COLS, A_BOLD, text);
	snprintf(text, sizeof(text), "lost %" PRIu64 "  ", lost);
	screen_put(0, getcurx(stdscr), COLS, lost ? screen_alarm() : A_NORMAL, text);
	screen_put(0, getcurx(stdscr), COLS, view->glitched ? screen_alarm() : A_NORMAL,
		   view->verdict);
	if (view->paused)
		screen_put(0, COLS - 8, 8, A_REVERSE, " PAUSED ");
}

static void draw_tabs(const struct view *view, int y)
{
	static const char *const tabs[2][PANE_COUNT] = {
		{ " 1 Histogram ", " 2 Stacks ", " 3 Misses " },
		{ " 1 Causes ", " 2 Worst cycle " },
	};
	struct long_text title;
	int x = 1;

	mvhline(y, 0, screen_has_utf8() ? ACS_HLINE : '-', COLS);
	for (unsigned pane = 0; pane < view_pane_count(view); pane++) {
		const char *tab = tabs[view->shows_graphs][pane];

		screen_put(y, x, COLS, pane == view->pane ? A_REVERSE : A_NORMAL, tab);
		x += (int)strlen(tab) + 1;
	}
	if (!view_row_count(view))
		return;
	title = view->shows_graphs ? graph_row_title(&view->graphs)
				   : node_text(view->snapshot, model_node(view->selected->node));
	screen_put(
		y, x + 1, COLS - x - 2, A_BOLD,
		long_text(" %zu/%zu %.500s ",
			  (view->shows_graphs ? view->graphs.selected : view_selected_row(view)) +
				  1,
			  view_row_count(view), title.text)
			.text);
}

/* Draws the lines from SKIP on at Y, as far as HEIGHT allows; returns how many there are. */
static int draw_text(const char *text, bool wrap, int skip, int y, int height)
{
	int count = 0;

	for (text += strspn(text, "\n"); *text; count++) {
		size_t length, indent = wrap ? strspn(text, " ") : 0, fits;
		int x = indent ? PANE_INDENT : 0;

		text += indent;
		length = strcspn(text, "\n");
		fits = screen_fit(text, length, COLS - x);
		/* Sentences wrap at a blank; frames, which are indented, are cut. */
		if (wrap && !indent && fits < length) {
			const char *blank = memrchr(text, ' ', fits + 1);

			length = blank ? (size_t)(blank - text) : fits;
		}
		if (count >= skip && count - skip < height)
			screen_put_part(y + count - skip, x, COLS, A_NORMAL, text, length);
		text += length;
		text += *text == '\n' || *text == ' ';
	}
	return count;
}

static struct long_text period_text(const struct node *root)
{
	struct long_text text = long_text("No period is known");

	if (root->period_ns)
		text = long_text("Period %s (%s)%s", text_time(root->period_ns).text,
				 period_source_names[root->period_source] ?: "given",
				 root->periods.count ? " on most threads" : "");
	if (root->deadline_ns && root->deadline_ns != root->period_ns)
		long_text_add(&text, ", deadline %s", text_time(root->deadline_ns).text);
	return text;
}

static struct long_text stream_text(const struct pipeline *pipeline)
{
	struct long_text text = pipeline_rate_sentence(pipeline);

	if (pipeline->kind == PIPELINE_OBS)
		long_text_add(&text, " %" PRIu64 " lagged, %" PRIu64 " skipped,",
			      pipeline_lagged(pipeline), pipeline_skipped(pipeline));
	else if (pipeline->kind == PIPELINE_GSTREAMER || pipeline_dropped(pipeline))
		long_text_add(&text, " %" PRIu64 " late,", pipeline_late(pipeline));
	else
		return text;
	long_text_add(&text, " %" PRIu64 " dropped.", pipeline_dropped(pipeline));
	return text;
}

/* The pace that the selected row must keep: its pipeline's rate, or its period. */
static struct long_text pace_text(const struct view *view)
{
	const struct cbt_snapshot *snapshot = view->snapshot;
	const struct node *root = snapshot_root_of(snapshot, model_node(view->selected->node)->id);

	VEC_EACH(pipeline, &snapshot->pipelines)
		VEC_EACH(stage, &pipeline->stages)
			if (root->kind == NODE_STAGE && stage->node == root->id)
				return stream_text(pipeline);
	if (!snapshot->pipelines.count)
		return period_text(root);
	return long_text("%s. %s", period_text(root).text,
			 stream_text(snapshot->pipelines.items).text);
}

static void draw_pane(struct view *view, int tabs_y, int y)
{
	bool wrap = view->shows_graphs || view->pane != CBT_VIEW_HISTOGRAM;
	int height = view->pane_height, count;
	char *text = NULL;
	size_t size = 0;
	FILE *memory = view_row_count(view) ? open_memstream(&text, &size) : NULL;

	if (!memory)
		return;
	if (view->shows_graphs)
		graph_view_write_pane(&view->graphs, view->snapshot, view->pane, COLS, memory);
	else
		cbt_node_render(view->snapshot, view->selected->node, view->pane, memory, NULL);
	if (!fclose(memory)) {
		count = draw_text(text, wrap, 0, y, 0);
		if (view->pane_scroll > count - height)
			view->pane_scroll = count - height;
		if (view->pane_scroll < 0)
			view->pane_scroll = 0;
		draw_text(text, wrap, view->pane_scroll, y, height);
		if (view->pane_scroll + height < count)
			screen_put(tabs_y, COLS - 13, 12, A_NORMAL, " PgDn: more ");
	}
	free(text);
}

static void draw_keys(const struct view *view, int y)
{
	const char *other_table = view->shows_graphs ? "callbacks" : "graphs";
	const char *const keys[][2] = {
		{ "q", "quit" },
		{ "j/k", "select" },
		{ view_has_both_tables(view) ? "g" : NULL, other_table },
		{ view->shows_graphs ? NULL : "s", "sort" },
		{ view->shows_graphs ? NULL : "Space", "fold" },
		{ "Tab", "pane" },
		{ "p", "pause" },
		{ "r", "reset" },
		{ "w", "save" },
	};
	int x = 0;

	fill_line(y, A_REVERSE);
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (!keys[i][0])
			continue;
		screen_put(y, x, COLS, A_BOLD | A_REVERSE, keys[i][0]);
		x += (int)strlen(keys[i][0]) + 1;
		screen_put(y, x, COLS, A_REVERSE, keys[i][1]);
		x += (int)strlen(keys[i][1]) + 2;
	}
}

void draw(struct view *view)
{
	int room = LINES - FIXED_LINES, rows = (int)view_row_count(view) ?: 1;
	bool has_pace = !view->shows_graphs && view->selected;

	erase();
	if (COLS < MIN_COLUMNS || LINES < MIN_LINES) {
		screen_put(0, 0, COLS, A_NORMAL, "Enlarge the terminal, or q to quit.");
	} else {
		rows = rows < room / 2 ? rows : room / 2;
		view->pane_height = room - rows - has_pace;
		draw_title(view);
		if (view->shows_graphs)
			draw_graphs(&view->graphs, rows);
		else
			draw_table(view, rows);
		draw_tabs(view, 2 + rows);
		if (has_pace)
			screen_put(3 + rows, 0, COLS, A_BOLD, pace_text(view).text);
		draw_pane(view, 2 + rows, 3 + rows + has_pace);
		screen_put(LINES - 2, 0, COLS, A_NORMAL, view->status);
		draw_keys(view, LINES - 1);
	}
	refresh();
}
