#include "format/text/tree.h"

#include <math.h>

#define MS "%g\u00a0ms"
#define RULE "================================================="

static uint64_t microseconds(uint64_t ns)
{
	return ns / 1000 + (ns % 1000 >= 500);
}

static double milliseconds(uint64_t ns)
{
	return (double)microseconds(ns) / 1000;
}

static void write_branches(struct page *page, const struct node *node, bool innermost)
{
	bool last = node->next_sibling == NO_NODE;

	if (node->parent == NO_NODE)
		return;
	write_branches(page, snapshot_node(page->snapshot, node->parent), false);
	if (innermost)
		fputs(last ? " ┗" : " ┣", page->out);
	else
		fputs(last ? "  " : " ┃", page->out);
}

static struct period_shares interval_shares(const struct node *node)
{
	const struct cbt_hist *hist = &node->interval;
	uint64_t period = microseconds(node->period_ns);
	uint64_t low = period * 98 / 100, high = (period * 102 + 50) / 100;

	if (node->shares.exact)
		return node->shares;
	/* The band is in whole microseconds, to which intervals are rounded. */
	return (struct period_shares){
		.lower = low ? hist_count_below(hist, low * 1000 - 500) : 0,
		.higher = hist->count - hist_count_below(hist, high * 1000 + 500),
	};
}

static struct logged_range range_of(const struct cbt_hist *hist)
{
	return (struct logged_range){ hist->min, hist_percentile(hist, 50), hist->max };
}

/* What OBS logged of NODE, or would have. */
static struct logged_figures figures_of(const struct cbt_snapshot *snapshot,
					const struct node *node)
{
	const struct node *parent = snapshot_node(snapshot, node->parent);
	const struct cbt_hist *hist = &node->duration;
	struct period_shares shares = interval_shares(node);
	uint64_t count = node->interval.count, outside = shares.lower + shares.higher;
	uint64_t below =
		node->shares.exact ? node->shares.below : hist_count_below(hist, node->period_ns);

	if (snapshot->origin == ORIGIN_OBS_LOG)
		return node->logged;
	return (struct logged_figures){
		.ran = hist->count,
		.has_intervals = node->period_ns && count,
		.duration = range_of(hist),
		.interval = range_of(&node->interval),
		.p99 = hist_percentile(hist, 99),
		.per_parent = parent ? ratio(node_count(node), node_count(parent)) : 0,
		.below = 100 * ratio(below, hist->count),
		.within = 100 * ratio(count > outside ? count - outside : 0, count),
		.lower = 100 * ratio(shares.lower, count),
		.higher = 100 * ratio(shares.higher, count),
	};
}

static void write_range(FILE *out, const struct logged_range *range)
{
	fprintf(out, "min=" MS ", median=" MS ", max=" MS, milliseconds(range->min),
		milliseconds(range->median), milliseconds(range->max));
}

static void write_durations(FILE *out, const struct node *node,
			    const struct logged_figures *figures)
{
	if (microseconds(figures->duration.min) == microseconds(figures->duration.max)) {
		fprintf(out, MS, milliseconds(figures->duration.min));
		return;
	}
	write_range(out, &figures->duration);
	fprintf(out, ", 99th percentile=" MS, milliseconds(figures->p99));
	if (node->period_ns && !node->periods.count)
		fprintf(out, ", %g%% below " MS, figures->below, milliseconds(node->period_ns));
}

static void write_node(struct page *page, const struct node *node,
		       const struct logged_figures *figures)
{
	write_branches(page, node, true);
	fprintf(page->out, "%s: ", node_text(page->snapshot, node).text);
	if (figures->ran)
		write_durations(page->out, node, figures);
	else if (node_count(node))
		fprintf(page->out, "%s, none timed", counted(node_count(node), "call").text);
	else
		fputs("never ran", page->out);
	if (node->withdrawn)
		fputs(", until its probes were withdrawn", page->out);
	else if (figures->per_parent > 0 && round(figures->per_parent * 10) != 10)
		fprintf(page->out, ", %g calls per parent call", figures->per_parent);
	fputc('\n', page->out);
}

static void write_intervals(struct page *page, const struct node *node)
{
	struct logged_figures figures = figures_of(page->snapshot, node);

	if (!figures.has_intervals)
		return;
	fprintf(page->out, "%s: ", node_text(page->snapshot, node).text);
	write_range(page->out, &figures.interval);
	/* No one period stands for all of its threads. */
	if (node->periods.count) {
		fputc('\n', page->out);
		return;
	}
	fprintf(page->out, ", %g%% within ±2%% of " MS " (%g%% lower, %g%% higher)\n",
		figures.within, milliseconds(node->period_ns), figures.lower, figures.higher);
}

void write_tree(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	const struct node *first = snapshot_first_child(snapshot, NO_NODE);
	bool periodic = false;
	int depth = 0;

	page_heading(page, "Profiler Results");
	for (const struct node *node = first; node; node = next_in_tree(snapshot, node, &depth)) {
		struct logged_figures figures = figures_of(snapshot, node);

		write_node(page, node, &figures);
		periodic |= figures.has_intervals;
	}
	fputs(RULE "\n", page->out);
	if (!periodic && page->brief && snapshot->origin == ORIGIN_TRACE)
		return;
	page->started = false; /* OBS leaves no blank line here */
	page_heading(page, "Profiler Time Between Calls");
	for (const struct node *node = first; node; node = next_in_tree(snapshot, node, &depth))
		write_intervals(page, node);
	fputs(RULE "\n", page->out);
}
