#include "cli/top/view.h"

#include "diagnose/verdict.h"
#include "model/figures.h"
#include "model/names.h"

#include <math.h>
#include <string.h>

#define UNKNOWN (-1.0)

struct entry_key {
	const struct entry *parent;
	size_t ordinal; /* among siblings that are otherwise alike */
	int pid;	/* for a root of its process's own */
	char name[512];
};

const struct node *model_node(const struct cbt_node *node)
{
	return (const void *)node;
}

static struct entry *entry_for(struct view *view, const struct entry *parent,
			       const struct cbt_node *node)
{
	struct entry_key key = { .parent = parent };

	if (node_is_per_process(view->snapshot, model_node(node)))
		key.pid = model_node(node)->pid;
	snprintf(key.name, sizeof(key.name), "%.100s`%.100s`%.300s", cbt_node_module(node) ?: "",
		 model_node(node)->instance ?: "", cbt_node_name(node) ?: "");
	for (;; key.ordinal++) {
		struct entry *entry = table_get(&view->entries, &key,
						offsetof(struct entry_key, name) + strlen(key.name),
						sizeof(*entry));

		if (entry && entry->walk == view->walk)
			continue;
		if (entry)
			entry->walk = view->walk;
		return entry;
	}
}

/* BY_NODE gets each node's entry. */
static bool take_totals(struct view *view, struct entry *parent, const struct cbt_node *node,
			struct table *by_node)
{
	for (parent->children.count = 0; node; node = cbt_node_next_sibling(node)) {
		const struct cbt_hist *time = cbt_node_hist(node, CBT_HIST_DURATION);
		uint64_t period = cbt_node_figure(node, CBT_NODE_PERIOD_NS);
		uint64_t deadline = cbt_node_figure(node, CBT_NODE_DEADLINE_NS);
		struct entry *entry = entry_for(view, parent, node);
		struct entry **slot = table_get(by_node, &node, sizeof(node), sizeof(*slot));
		struct entry **child = entry && slot ? VEC_ADD(&parent->children) : NULL;
		bool timed = cbt_hist_count(time);

		if (!child)
			return false;
		*slot = *child = entry;
		entry->node = node;
		entry->order = parent->children.count;
		entry->depth = parent == &view->top ? 0 : parent->depth + 1;
		entry->budget_ns = node_longest_deadline(model_node(node)) ?: period ?: parent->budget_ns;
		entry->syscalls = 0;
		entry->values[COLUMN_RATE] = entry->values[COLUMN_LOAD] = 0;
		entry->values[COLUMN_MEDIAN] =
			timed ? (double)cbt_hist_percentile(time, 50) : UNKNOWN;
		entry->values[COLUMN_P99] = timed ? (double)cbt_hist_percentile(time, 99) : UNKNOWN;
		entry->values[COLUMN_MAX] = timed ? (double)cbt_hist_max(time) : UNKNOWN;
		entry->values[COLUMN_LATE] =
			deadline ? (double)(cbt_node_figure(node, CBT_NODE_LATE) +
					    cbt_node_figure(node, CBT_NODE_GAPS))
				 : UNKNOWN;
		memmove(entry->worst + 1, entry->worst,
			sizeof(entry->worst) - sizeof(*entry->worst));
		entry->worst[0] = 0;
		if (!take_totals(view, entry, cbt_node_first_child(node), by_node))
			return false;
	}
	return true;
}

static bool take_window(struct view *view, const struct entry *parent,
			const struct cbt_snapshot *window, const struct cbt_node *node)
{
	for (; node && cbt_snapshot_elapsed_ns(window); node = cbt_node_next_sibling(node)) {
		struct entry *entry = entry_for(view, parent, node);
		uint64_t ended = cbt_node_figure(node, CBT_NODE_COUNT) -
				 cbt_node_figure(node, CBT_NODE_IN_FLIGHT);

		if (!entry)
			return false;
		entry->values[COLUMN_RATE] = call_rate(window, ended);
		entry->values[COLUMN_LOAD] = 100 * node_load(window, model_node(node)).mean;
		/* A call counts whole in the refresh in which it ends. */
		if (model_node(node)->kind == NODE_STAGE)
			entry->values[COLUMN_LOAD] = fmin(entry->values[COLUMN_LOAD], 100);
		entry->worst[0] = cbt_hist_max(cbt_node_hist(node, CBT_HIST_DURATION));
		if (!take_window(view, entry, window, cbt_node_first_child(node)))
			return false;
	}
	return true;
}

static bool take_verdict_and_graphs(struct view *view, struct cbt_snapshot *window)
{
	struct verdict verdict = { 0 };
	bool ok = verdict_build(&verdict, view->snapshot);
	const struct problem *first = verdict.status == STATUS_GLITCHED	 ? verdict.problems.items
				      : verdict.status == STATUS_AT_RISK ? verdict.risks.items
									 : NULL;
	const char *blamed = first ? first->blame.name : NULL;

	view->glitched = verdict.status == STATUS_GLITCHED;
	snprintf(view->verdict, sizeof(view->verdict), "%s%s%s%s%.200s",
		 status_names[verdict.status], first ? ": " : "", first ? first->kind : "",
		 blamed ? ", " : "", blamed ?: "");
	ok &= graph_view_update(&view->graphs, view->snapshot, window, &verdict);
	verdict_free(&verdict);
	return ok;
}

/* A stage has no deadline, but frames may be late or lost there. */
static void count_missed_frames(const struct cbt_snapshot *snapshot, const struct table *by_node)
{
	VEC_EACH(pipeline, &snapshot->pipelines) {
		VEC_EACH(stage, &pipeline->stages) {
			const struct node *node = snapshot_node(snapshot, stage->node);
			struct entry **entry = table_find(by_node, &node, sizeof(node));
			uint64_t missed = stage->late + stage->dropped;

			if (entry && node->kind == NODE_STAGE && missed)
				(*entry)->values[COLUMN_LATE] = (double)missed;
		}
	}
}

static void count_syscalls(const struct cbt_snapshot *snapshot, const struct table *by_node)
{
	const struct cbt_finding *finding;

	for (size_t i = 0; (finding = cbt_snapshot_finding(snapshot, i)); i++) {
		if (strcmp(cbt_finding_kind(finding), "syscall") != 0 ||
		    strcmp(cbt_finding_scope(finding), "callback") != 0)
			continue;
		for (const struct cbt_node *node = cbt_finding_node(snapshot, finding); node;
		     node = cbt_node_parent(node)) {
			struct entry **entry = table_find(by_node, &node, sizeof(node));

			(*entry)->syscalls += cbt_finding_count(finding);
		}
	}
	TABLE_EACH(struct entry *, slot, by_node) {
		struct entry *entry = *slot;
		uint64_t calls = cbt_node_figure(entry->node, CBT_NODE_COUNT);

		entry->values[COLUMN_SYSCALLS] = calls && cbt_snapshot_audited(snapshot, "syscalls")
							 ? (double)entry->syscalls / (double)calls
							 : UNKNOWN;
	}
}

/* Misses come only after top has started, so it turns to them once, unless the user was first. */
static void open_on_misses(struct view *view)
{
	if (view->is_steered || view->shows_graphs)
		return;
	VEC_EACH(root, &view->top.children) {
		if ((*root)->values[COLUMN_LATE] > 0 && !view->is_steered) {
			view->selected = *root;
			view->is_steered = true;
		}
	}
	view->is_steered |= view->glitched && view->snapshot->pipelines.count;
	if (view->is_steered)
		view->pane = CBT_VIEW_MISSES;
}

bool view_update(struct view *view, struct cbt_snapshot *total, struct cbt_snapshot *window)
{
	struct cbt_snapshot *previous = view->snapshot;
	struct table by_node = { 0 };
	bool complete;

	if (!previous)
		view->shows_graphs = total->whole_machine;
	view->snapshot = total;
	view->walk++;
	complete = take_totals(view, &view->top, cbt_snapshot_first_root(total), &by_node);
	if (complete) {
		count_syscalls(total, &by_node);
		count_missed_frames(total, &by_node);
	}
	table_free(&by_node);
	view->walk++;
	complete =
		complete && take_window(view, &view->top, window, cbt_snapshot_first_root(window));
	complete &= take_verdict_and_graphs(view, window);
	cbt_snapshot_free(previous);
	open_on_misses(view);
	return complete && view_arrange(view);
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *const *a = first, *const *b = second;

	return COMPARE((*b)->sort_value, (*a)->sort_value) ?: COMPARE((*a)->order, (*b)->order);
}

static bool list_children(struct view *view, struct entry *parent)
{
	VEC_EACH(child, &parent->children)
		(*child)->sort_value = (*child)->values[view->sort];
	VEC_SORT(&parent->children, compare_entries);
	VEC_EACH(child, &parent->children) {
		struct entry **row = VEC_ADD(&view->rows);

		if (!row)
			return false;
		*row = *child;
		if (!(*child)->folded && !list_children(view, *child))
			return false;
	}
	return true;
}

bool view_arrange(struct view *view)
{
	view->rows.count = 0;
	if (!list_children(view, &view->top))
		return false;
	view->selected = view->rows.count ? view->rows.items[view_selected_row(view)] : NULL;
	return true;
}

size_t view_row_count(const struct view *view)
{
	return view->shows_graphs ? view->graphs.rows.count : view->rows.count;
}

unsigned view_pane_count(const struct view *view)
{
	return view->shows_graphs ? GRAPH_PANES : PANE_COUNT;
}

/* There is always a way back to the one that top began with. */
bool view_has_both_tables(const struct view *view)
{
	if (view->shows_graphs != view->snapshot->whole_machine)
		return true;
	return view->shows_graphs ? view->rows.count : view->graphs.rows.count;
}

void view_switch_tables(struct view *view)
{
	if (!view_has_both_tables(view))
		return;
	view->shows_graphs = !view->shows_graphs;
	view->pane = 0;
	view->pane_scroll = 0;
}

size_t view_selected_row(const struct view *view)
{
	for (size_t row = 0; row < view->rows.count; row++)
		if (view->rows.items[row] == view->selected)
			return row;
	return 0;
}

void view_move_selection(struct view *view, long rows)
{
	long row =
		(long)(view->shows_graphs ? view->graphs.selected : view_selected_row(view)) + rows;
	long last = (long)view_row_count(view) - 1;

	if (last < 0)
		return;
	row = row < 0 ? 0 : row > last ? last : row;
	if (view->shows_graphs)
		view->graphs.selected = row;
	else
		view->selected = view->rows.items[row];
	view->pane_scroll = 0;
}

void view_forget_history(struct view *view)
{
	TABLE_EACH(struct entry, entry, &view->entries)
		memset(entry->worst, 0, sizeof(entry->worst));
}

void view_free(struct view *view)
{
	TABLE_EACH(struct entry, entry, &view->entries)
		VEC_FREE(&entry->children);
	table_free(&view->entries);
	VEC_FREE(&view->top.children);
	VEC_FREE(&view->rows);
	graph_view_free(&view->graphs);
	cbt_snapshot_free(view->snapshot);
}
