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

static void write_range(FILE *out, const struct cbt_hist *hist)
{
	fprintf(out, "min=" MS ", median=" MS ", max=" MS, milliseconds(hist->min),
		milliseconds(hist_percentile(hist, 50)), milliseconds(hist->max));
}

static void write_durations(FILE *out, const struct node *node)
{
	const struct cbt_hist *hist = &node->duration;
	uint64_t below =
		node->shares.exact ? node->shares.below : hist_count_below(hist, node->period_ns);

	if (microseconds(hist->min) == microseconds(hist->max)) {
		fprintf(out, MS, milliseconds(hist->min));
		return;
	}
	write_range(out, hist);
	fprintf(out, ", 99th percentile=" MS, milliseconds(hist_percentile(hist, 99)));
	if (node->period_ns && !node->periods.count)
		fprintf(out, ", %g%% below " MS, 100 * ratio(below, hist->count),
			milliseconds(node->period_ns));
}

static void write_node(struct page *page, const struct node *node)
{
	const struct node *parent = snapshot_node(page->snapshot, node->parent);
	double per_parent = parent ? ratio(node_count(node), node_count(parent)) : 0;

	write_branches(page, node, true);
	fprintf(page->out, "%s: ", node_text(page->snapshot, node).text);
	if (node->duration.count)
		write_durations(page->out, node);
	else if (node_count(node))
		fprintf(page->out, "%s, none timed", counted(node_count(node), "call").text);
	else
		fputs("never ran", page->out);
	if (node->withdrawn)
		fputs(", until its probes were withdrawn", page->out);
	else if (per_parent > 0 && round(per_parent * 10) != 10)
		fprintf(page->out, ", %g calls per parent call", per_parent);
	fputc('\n', page->out);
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

static void write_intervals(struct page *page, const struct node *node)
{
	struct period_shares shares = interval_shares(node);
	uint64_t count = node->interval.count, outside = shares.lower + shares.higher;

	fprintf(page->out, "%s: ", node_text(page->snapshot, node).text);
	write_range(page->out, &node->interval);
	/* No one period stands for all of its threads. */
	if (node->periods.count) {
		fputc('\n', page->out);
		return;
	}
	fprintf(page->out, ", %g%% within ±2%% of " MS " (%g%% lower, %g%% higher)\n",
		100 * ratio(count > outside ? count - outside : 0, count),
		milliseconds(node->period_ns), 100 * ratio(shares.lower, count),
		100 * ratio(shares.higher, count));
}

void write_tree(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	const struct node *first = snapshot_first_child(snapshot, NO_NODE);
	bool periodic = false;
	int depth = 0;

	page_heading(page, "Profiler Results");
	for (const struct node *node = first; node; node = next_in_tree(snapshot, node, &depth)) {
		write_node(page, node);
		periodic |= node->period_ns && node->interval.count;
	}
	fputs(RULE "\n", page->out);
	if (!periodic && page->brief && snapshot->origin == ORIGIN_TRACE)
		return;
	page->started = false; /* OBS leaves no blank line here */
	page_heading(page, "Profiler Time Between Calls");
	for (const struct node *node = first; node; node = next_in_tree(snapshot, node, &depth))
		if (node->period_ns && node->interval.count)
			write_intervals(page, node);
	fputs(RULE "\n", page->out);
}
