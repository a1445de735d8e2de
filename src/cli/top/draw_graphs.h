/* top's table of graphs and members. */
#ifndef CLI_TOP_DRAW_GRAPHS_H
#define CLI_TOP_DRAW_GRAPHS_H

#include "cli/top/graph_view.h"

/* The headings on the second line, and HEIGHT rows below them. */
void draw_graphs(struct graph_view *view, int height);

/* What the tabs call the selected row. There must be one. */
struct long_text graph_row_title(const struct graph_view *view);

#endif
