/* What top shows, apart from how it is drawn. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "base/table.h"
#include "base/vec.h"
#include "cli/top/graph_view.h"
#include "model/snapshot.h"

#include <cbtrace/report.h>
#include <cbtrace/snapshot.h>

#define HISTORY_LENGTH 64
#define PANE_COUNT (CBT_VIEW_MISSES + 1)

enum column {
	COLUMN_NAME, /* sorting by it keeps the order in which callbacks were first seen */
	COLUMN_RATE,
	COLUMN_MEDIAN,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_LOAD,
	COLUMN_LATE,
	COLUMN_SYSCALLS,
	COLUMN_COUNT,
};

/* A callback. It outlives snapshots, so that folds, the selection and its history stay. */
struct entry {
	const struct cbt_node *node; /* in the view's snapshot */
	double values[COLUMN_COUNT]; /* negative for unknown */
	double sort_value;
	uint64_t worst[HISTORY_LENGTH]; /* its longest call in each refresh, the latest first */
	uint64_t syscalls, budget_ns;
	size_t order;
	int depth;
	bool folded;
	unsigned walk; /* the last one that came by */
	VEC(struct entry *) children;
};

/* A zeroed one is empty. */
struct view {
	struct cbt_snapshot *snapshot;
	struct table entries;
	struct entry top;	  /* its children are the roots */
	VEC(struct entry *) rows; /* those that no fold hides, in order */
	struct entry *selected;
	size_t first_row;
	unsigned walk;
	enum column sort;
	struct graph_view graphs;
	bool shows_graphs; /* in place of the callbacks */
	unsigned pane;	   /* an enum cbt_node_view, or an enum graph_pane */
	int pane_scroll, pane_height;
	bool paused, glitched;
	bool is_steered;   /* the user has chosen what to look at, or the misses have been opened */
	char verdict[256]; /* its status, and the first problem or risk */
	char status[512];
};

/* Takes over both. WINDOW holds what came since the last update. False when out of memory. */
bool view_update(struct view *view, struct cbt_snapshot *total, struct cbt_snapshot *window);

/* Lists the rows again, after a change of order or folds. False when out of memory. */
bool view_arrange(struct view *view);

const struct node *model_node(const struct cbt_node *node);

/* Of the table that is shown. */
size_t view_row_count(const struct view *view);
unsigned view_pane_count(const struct view *view);

bool view_has_both_tables(const struct view *view);
void view_switch_tables(struct view *view);

size_t view_selected_row(const struct view *view);
void view_move_selection(struct view *view, long rows);
void view_forget_history(struct view *view);
void view_free(struct view *view);

#endif
