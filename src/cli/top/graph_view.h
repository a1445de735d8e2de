/* The rows that top shows of the graphs, apart from how they are drawn. */
#ifndef CLI_TOP_GRAPH_VIEW_H
#define CLI_TOP_GRAPH_VIEW_H

#include "diagnose/verdict.h"

#include <stdio.h>

enum graph_pane {
	GRAPH_PANE_CAUSES,
	GRAPH_PANE_CYCLE,
	GRAPH_PANES
};

/* A graph's own row, which is about its whole cycle, or one of its members'. */
struct graph_row {
	const struct graph *graph;
	const struct graph_member *member;  /* or NULL */
	const struct cbt_hist *wait, *busy; /* of the last refresh; NULL if it did not run */
	uint64_t longest_ns, xruns;
	char cause[32]; /* the kind of problem that explains most of them */
};

/* A zeroed one is empty. */
struct graph_view {
	struct cbt_snapshot *window;
	uint64_t silent_ns; /* since a graph last ran */
	VEC(struct graph_row) rows;
	size_t selected, first_row;
};

/*
 * Takes over WINDOW. The snapshot of the last update must still exist, and TOTAL must until the
 * next one. False when out of memory.
 */
bool graph_view_update(struct graph_view *view, const struct cbt_snapshot *total,
		       struct cbt_snapshot *window, const struct verdict *verdict);

bool graph_view_has_audio(const struct graph_view *view);

/* The text of PANE for the selected row, for a screen of WIDTH. */
void graph_view_write_pane(const struct graph_view *view, const struct cbt_snapshot *total,
			   enum graph_pane pane, int width, FILE *out);

void graph_view_free(struct graph_view *view);

#endif
