#include "format/text/plugins.h"

#include "model/plugins.h"
#include "model/totals.h"

#include <sys/param.h>

#define MAX_NAME_WIDTH 40
#define SINS_SHOWN 4

static struct long_text name_of(const struct page *page, const struct plugin_total *total)
{
	const struct node *node = total->node;

	if (!node)
		return long_text("%s", total->name);
	VEC_EACH(other, &page->snapshot->nodes)
		if (other->name == node->name && other->pid != node->pid && node->pid)
			return long_text("%s (pid %d)", node_own_name(node).text, node->pid);
	return node_own_name(node);
}

static struct long_text sins_of(const struct page *page, const struct plugin_total *total)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	struct long_text text = long_text("%s", "");
	/* Without its node, a finding whose stack is missing has no owner. */
	bool is_sure =
		total->node && snapshot->audit && !(snapshot_spoiled(snapshot) & EVIDENCE_FINDINGS);

	for (size_t i = 0; i < MIN(total->sins.count, SINS_SHOWN); i++) {
		const struct plugin_sin *sin = &total->sins.items[i];

		long_text_add(&text, "%s%.100s%s (%" PRIu64 ")", i ? ", " : "", sin->finding->name,
			      sin->finding->kind == FINDING_FAULT ? " page fault" : "", sin->count);
	}
	if (total->sins.count > SINS_SHOWN)
		long_text_add(&text, " and %zu more", total->sins.count - SINS_SHOWN);
	return total->sins.count ? text : long_text("%s", is_sure ? "none" : "none seen");
}

static void write_time(struct page *page, uint64_t ns)
{
	page_cell(page, ns ? text_time(ns).text : "-", 9);
}

static void write_row(struct page *page, const struct plugin_total *total, int width)
{
	page_pad(page, name_of(page, total).text, width);
	page_cell(page, total->load > 0 ? share(total->load, 1).text : "-", 7);
	if (total->node) {
		page_cell(page, long_text("%" PRIu64, total->calls).text, 8);
		write_time(page, total->timed ? total->time_ns / total->timed : 0);
	}
	write_time(page, total->worst_ns);
	page_line(page, total->sins.count ? TONE_WARNING : TONE_PLAIN, "  %s",
		  sins_of(page, total).text);
}

static void write_table(struct page *page, const struct plugin_totals *totals, size_t rows)
{
	bool has_nodes = totals->items[0].node;
	int width = text_width("Plug-in");

	VEC_EACH(total, totals)
		width = MAX(width, MIN(text_width(name_of(page, total).text), MAX_NAME_WIDTH));
	page_break(page);
	page_pad(page, "Plug-in", width);
	page_cell(page, "Period", 7);
	if (has_nodes) {
		page_cell(page, "Calls", 8);
		page_cell(page, "Mean", 9);
	}
	page_cell(page, "Worst", 9);
	fputs("  Unsafe (times)\n", page->out);
	for (size_t i = 0; i < MIN(totals->count, rows); i++)
		write_row(page, &totals->items[i], width);
	if (totals->count > rows)
		fprintf(page->out, "And %s, which -f summary shows.\n",
			counted(totals->count - rows, "more plug-in").text);
	if (!has_nodes)
		fputs("Shares are from samples in each file's own code, and the worst is a whole "
		      "late "
		      "call.\n--preset plugins times each instance.\n",
		      page->out);
}

void write_plugins(struct page *page, size_t rows)
{
	struct plugin_totals totals = { 0 };

	if (!plugin_totals_build(&totals, page->snapshot))
		page->out_of_memory = true;
	else if (totals.count)
		write_table(page, &totals, rows);
	plugin_totals_free(&totals);
}
