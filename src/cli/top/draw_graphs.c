#include "cli/top/draw_graphs.h"

#include "cli/top/cells.h"
#include "model/graph_words.h"

#include <string.h>
#include <sys/param.h>

#define CELLS 5
#define PID_WIDTH 8
#define CAUSE_WIDTH 14
#define MOST_NAME_WIDTH 44
#define MOST_BAR_WIDTH 40
#define WIDE_COLUMNS 76

/* Where each part begins. A narrow screen does without the pid and the bar. */
struct layout {
	int pid, cells, cause, bar;
};

static struct layout lay_out(void)
{
	int pid_width = COLS >= WIDE_COLUMNS ? PID_WIDTH : 0;
	int figures = CELLS * CELL_WIDTH;
	int name = MIN(COLS - pid_width - figures - CAUSE_WIDTH, MOST_NAME_WIDTH);
	int cause = name + pid_width + figures;

	return (struct layout){ name, name + pid_width, cause + 1, cause + CAUSE_WIDTH + 1 };
}

static void draw_cells(int y, attr_t style, const char *pid, const char *const cells[CELLS])
{
	struct layout layout = lay_out();

	if (layout.cells > layout.pid)
		screen_put(y, layout.cells - (int)strlen(pid), PID_WIDTH, style, pid);
	for (int i = 0; i < CELLS; i++)
		cell_put(y, layout.cells + (i + 1) * CELL_WIDTH, style, cells[i]);
}

static double mean(const struct cbt_hist *hist)
{
	return hist && hist->count ? (double)hist->sum / (double)hist->count : -1;
}

/* A member's bar begins with its wait, and a full one is a period. */
static void draw_bar(int y, const struct graph_row *row, double period)
{
	int x = lay_out().bar, width = MIN(COLS - x, MOST_BAR_WIDTH);
	double wait = MAX(mean(row->wait), 0), end = wait + mean(row->busy);

	for (int i = 0; width > 4 && i < width && (i + 0.5) * period / width < end; i++)
		screen_put(y, x + i, 1, end > period ? screen_alarm() : A_NORMAL,
			   (i + 0.5) * period / width < wait ? "."
			   : screen_has_utf8()		     ? "█"
							     : "#");
}

static void draw_row(int y, const struct graph_row *row, attr_t style)
{
	const struct graph_member *member = row->member;
	double period = (double)graph_period(row->graph), busy = mean(row->busy);
	int pid = member ? member->pid : row->graph->pid;
	struct layout layout = lay_out();
	struct long_text name = graph_label(row->graph);
	struct short_text cells[] = { cell_time(mean(row->wait)), cell_time(busy),
				      cell_number(period > 0 ? 100 * busy / period : -1, true, "%"),
				      cell_time((double)row->longest_ns),
				      cell_number((double)row->xruns, false, "") };

	if (member)
		name = long_text("  %.300s%s", member->name, member->is_async ? " (async)" : "");
	style |= (member ? 0 : A_BOLD) | (row->busy ? 0 : A_DIM);
	mvhline(y, 0, ' ' | style, layout.bar - 1);
	screen_put(y, 0, layout.pid, style, name.text);
	draw_cells(y, style, pid ? long_text("%d", pid).text : "-",
		   (const char *[]){ cells[0].text, cells[1].text, cells[2].text, cells[3].text,
				     cells[4].text });
	if (row->xruns)
		cell_put(y, layout.cause - 1, style | screen_alarm(), cells[4].text);
	screen_put(y, layout.cause, CAUSE_WIDTH - 1, style | screen_alarm(), row->cause);
	if (period > 0)
		draw_bar(y, row, period);
}

void draw_graphs(struct graph_view *view, int height)
{
	screen_put(1, 0, COLS, A_BOLD, "GRAPH/MEMBER");
	draw_cells(1, A_BOLD, "PID", (const char *[]){ "WAIT", "BUSY", "SHARE", "MAX", "XRUNS" });
	screen_put(1, lay_out().cause, CAUSE_WIDTH, A_BOLD, "CAUSE");
	if (!view->rows.count) {
		screen_put(2, 0, COLS, A_NORMAL, "Waiting for audio: no graph is running.");
		return;
	}
	view->first_row =
		first_row_to_show(view->first_row, view->selected, height, view->rows.count);
	for (int line = 0; line < height; line++)
		draw_row(2 + line, &view->rows.items[view->first_row + line],
			 view->first_row + line == view->selected ? A_REVERSE : A_NORMAL);
}

struct long_text graph_row_title(const struct graph_view *view)
{
	const struct graph_row *row = &view->rows.items[view->selected];
	struct long_text title =
		row->member ? long_text("%.300s", row->member->name) : graph_label(row->graph);

	if (graph_period(row->graph))
		long_text_add(&title, ", %s (%s)", quantum_text(row->graph).text,
			      text_time(graph_period(row->graph)).text);
	return title;
}
