#include "cli/top/graph_view.h"

#include "cli/top/screen.h"
#include "diagnose/chain/links.h"
#include "format/text/page.h"
#include "model/graph_words.h"

#include <string.h>

/* Cycles are counted in batches, so a short refresh may have none while audio runs. */
#define SILENCE_NS 500000000
#define NAME_WIDTH 16
#define FIGURES_WIDTH 27

static bool same_graph(const struct graph *a, const struct graph *b)
{
	return a->server == b->server && a->pid == b->pid && !text_compare(a->name, b->name);
}

static bool same_member(const struct graph_member *a, const struct graph_member *b)
{
	return a && b ? a->pid == b->pid && !text_compare(a->name, b->name) : a == b;
}

/* Namesakes are paired from the end, since it is the earlier ones that have ended. */
static const struct graph *find_graph(const struct cbt_snapshot *window,
				      const struct cbt_snapshot *total, const struct graph *graph)
{
	size_t later = 0;

	VEC_EACH(other, &total->graphs)
		later += other > graph && same_graph(other, graph);
	for (size_t i = window->graphs.count; i--;)
		if (same_graph(&window->graphs.items[i], graph) && !later--)
			return &window->graphs.items[i];
	return NULL;
}

static const struct graph_member *find_member(const struct graph *recent, const struct graph *graph,
					      const struct graph_member *member)
{
	size_t later = 0;

	VEC_EACH(other, &graph->members)
		later += other > member && same_member(other, member);
	for (size_t i = recent ? recent->members.count : 0; i--;)
		if (same_member(&recent->members.items[i], member) && !later--)
			return &recent->members.items[i];
	return NULL;
}

/* A member has the glitches in which it lost the time, and a graph's own row has all. */
static bool is_of_row(const struct cbt_snapshot *total, const struct glitch *glitch,
		      const struct graph_row *row)
{
	const struct glitch_step *culprit = glitch_culprit(glitch);

	return &total->graphs.items[glitch->graph] == row->graph &&
	       (!row->member || (culprit && culprit->name == row->member->name &&
				 (culprit->pid == row->member->pid || !row->member->pid)));
}

/* A member shows what was its own doing before any other cause, and its graph the reverse. */
static void find_cause(struct graph_row *row, const struct cbt_snapshot *total,
		       const struct verdict *verdict)
{
	const struct problem *most[2] = { NULL, NULL }; /* by whether it was the member's doing */
	const struct problem *shown;

	VEC_EACH(glitch, &total->glitches) {
		const struct glitch_step *culprit = glitch_culprit(glitch);
		const struct problem *problem =
			is_of_row(total, glitch, row)
				? verdict_explanation_of(verdict, total, glitch)
				: NULL;
		bool own = problem && culprit && culprit->pid && problem->blame.pid == culprit->pid;

		if (problem && (!most[own] || problem->count > most[own]->count))
			most[own] = problem;
	}
	shown = row->member ? most[true] ?: most[false] : most[false];
	if (shown)
		snprintf(row->cause, sizeof(row->cause), "%s", shown->kind);
}

/* What no longer runs stays only if it has xruns to tell of. */
static bool add_rows(struct graph_view *view, const struct graph *graph, const struct graph *recent)
{
	struct graph_row row = { graph, .busy = recent ? &recent->duration : NULL,
				 .longest_ns = graph->duration.max, .xruns = graph->xruns };

	if (!recent && !graph->xruns)
		return true;
	if (!VEC_APPEND(&view->rows, &row, 1))
		return false;
	VEC_EACH(member, &graph->members) {
		const struct graph_member *now = find_member(recent, graph, member);

		row = (struct graph_row){ graph,
					  member,
					  now ? &now->wait : NULL,
					  now ? &now->busy : NULL,
					  member->busy.max,
					  .xruns = member->blamed };
		if ((now || member->blamed) && !VEC_APPEND(&view->rows, &row, 1))
			return false;
	}
	return true;
}

static void take_window(struct graph_view *view, struct cbt_snapshot *window)
{
	view->silent_ns = window->graphs.count ? 0 : view->silent_ns + window->elapsed_ns;
	if (view->window && !window->graphs.count && view->silent_ns < SILENCE_NS) {
		snapshot_free(window);
		return;
	}
	snapshot_free(view->window);
	view->window = window;
}

bool graph_view_update(struct graph_view *view, const struct cbt_snapshot *total,
		       struct cbt_snapshot *window, const struct verdict *verdict)
{
	struct graph_row selected = { 0 };
	size_t place = view->selected;
	bool ok = true;

	if (view->rows.count)
		selected = view->rows.items[place];
	take_window(view, window);
	view->rows.count = 0;
	/* Those that run come first. */
	for (int idle = 0; idle < 2; idle++)
		VEC_EACH(graph, &total->graphs) {
			const struct graph *recent = find_graph(view->window, total, graph);

			if (idle == !recent)
				ok &= add_rows(view, graph, recent);
		}
	view->selected = 0;
	VEC_EACH(row, &view->rows) {
		size_t index = row - view->rows.items;

		if (row->xruns)
			find_cause(row, total, verdict);
		if (selected.graph && same_graph(row->graph, selected.graph) &&
		    same_member(row->member, selected.member) &&
		    (!view->selected || index == place))
			view->selected = index;
	}
	return ok;
}

bool graph_view_has_audio(const struct graph_view *view)
{
	return view->window && view->window->graphs.count;
}

static void write_answer_line(void *out, enum tone tone, int depth, const char *text)
{
	(void)tone;
	fprintf(out, "%s%s\n", depth == 1 ? "- " : "", text);
}

/* A cell shows what the member did at its middle, but the first of its work is always drawn. */
static void write_bar(const struct glitch *glitch, const struct glitch_step *step, int cells,
		      FILE *out)
{
	double cell = (double)(glitch->period_ns + glitch->over_ns + 1) / cells;
	double signal = (double)(step->start_ns - glitch->at_ns) + (double)glitch->period_ns;
	double start = signal + (double)step->wait_ns;

	for (int i = 0; i < cells; i++) {
		double middle = (i + 0.5) * cell, worked = middle - start;
		bool is_first = worked > -cell / 2 && worked <= cell / 2;

		if (is_first || (worked > 0 && worked < (double)step->busy_ns))
			fputc(is_first || worked < (double)step->usual_busy_ns ? '=' : '#', out);
		else if (i == (int)((double)glitch->period_ns / cell))
			fputc('|', out);
		else
			fputc(middle >= signal && worked < 0 ? '.' : ' ', out);
	}
}

static void write_cycle(const struct cbt_snapshot *total, const struct glitch *glitch, int width,
			FILE *out)
{
	struct call wait = chain_as_call(&glitch->chain);
	struct page page = { total, .out = out };

	fprintf(out, "%s%s\n", time_of_day(total, glitch->at_ns).text,
		glitch_sentence(&total->graphs.items[glitch->graph], glitch).text);
	VEC_EACH(step, &glitch->path) {
		struct long_text name = long_text("%s", step->name);

		name.text[screen_fit(name.text, strlen(name.text), NAME_WIDTH - 2)] = '\0';
		fputc(step == glitch_culprit(glitch) ? '*' : '-', out);
		fputc(' ', out);
		page_pad(&page, name.text, NAME_WIDTH);
		write_bar(glitch, step, width - NAME_WIDTH - FIGURES_WIDTH - 2, out);
		fprintf(out, " %s, usually %s\n", text_time(step->busy_ns).text,
			text_time(step->usual_busy_ns).text);
	}
	fputs("(. waiting, = usual work, # more, | the deadline, * lost the time)\n", out);
	for (size_t i = 0; i < wait.chain.count; i++)
		fprintf(out, "%s\n", link_sentence(total, &wait, i).text);
}

void graph_view_write_pane(const struct graph_view *view, const struct cbt_snapshot *total,
			   enum graph_pane pane, int width, FILE *out)
{
	const struct graph_row *row;

	if (!view->rows.count)
		return;
	if (pane == GRAPH_PANE_CAUSES) {
		answer_write(total, write_answer_line, out);
		return;
	}
	row = &view->rows.items[view->selected];
	VEC_EACH(glitch, &total->glitches) {
		if (!is_of_row(total, glitch, row))
			continue;
		write_cycle(total, glitch, width, out);
		return;
	}
	fputs(row->xruns    ? "None of its xruns is among the worst, which are kept.\n"
	      : row->member ? "No xrun was its fault.\n"
			    : "It has had no xrun.\n",
	      out);
}

void graph_view_free(struct graph_view *view)
{
	snapshot_free(view->window);
	VEC_FREE(&view->rows);
}
