/* OBS's profiler CSV. */
#include "format/csv/write.h"

#include "format/csv/cells.h"
#include "model/names.h"

#include <inttypes.h>

#define NODE_IDS 0x10000000U
#define NAME_IDS 0x20000000U

struct rows {
	FILE *out;
	const struct node *node;
	uint64_t period_us;	  /* 0 for durations */
	uint64_t value_us, count; /* the row in the making */
};

static uint64_t microseconds(uint64_t ns)
{
	return (ns + 500) / 1000;
}

static void write_id(unsigned base, int id, FILE *out)
{
	if (id == NO_NODE)
		fputs("(nil),", out);
	else
		fprintf(out, "0x%x,", base + 8 * (unsigned)id);
}

static void write_row(const struct rows *rows)
{
	write_id(NODE_IDS, rows->node->id, rows->out);
	write_id(NODE_IDS, rows->node->parent, rows->out);
	write_id(NAME_IDS, rows->node->id, rows->out);
	write_id(NAME_IDS, rows->node->parent, rows->out);
	csv_write_name(rows->node->instance ? node_own_name(rows->node).text : rows->node->name ?: "?", rows->out);
	fprintf(rows->out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", rows->period_us,
		rows->value_us, rows->count);
}

static void add_calls(struct rows *rows, uint64_t ns, uint64_t count)
{
	if (!count)
		return;
	if (rows->count && rows->value_us != microseconds(ns)) {
		write_row(rows);
		rows->count = 0;
	}
	rows->value_us = microseconds(ns);
	rows->count += count;
}

/* The slowest and the fastest call are known exactly, so they leave their buckets. */
static void write_hist(const struct node *node, const struct cbt_hist *hist, uint64_t period_us,
		       FILE *out)
{
	struct rows rows = { .out = out, .node = node, .period_us = period_us };

	for (size_t i = hist->bins.count; i--;) {
		uint64_t value = hist->bins.items[i].value, count = hist->bins.items[i].count;
		bool has_max = i + 1 == hist->bins.count, has_min = !i && count > has_max;

		value = value < hist->min ? hist->min : value;
		add_calls(&rows, hist->max, has_max);
		add_calls(&rows, value < hist->max ? value : hist->max, count - has_max - has_min);
		add_calls(&rows, hist->min, has_min);
	}
	/* A parent whose calls have not ended still needs a row, for its children to refer to. */
	if (rows.count || (!period_us && node->first_child != NO_NODE))
		write_row(&rows);
}

static void write_tree(const struct cbt_snapshot *snapshot, int parent, FILE *out)
{
	CHILD_EACH(node, snapshot, parent) {
		write_hist(node, &node->duration, 0, out);
		/* A row of intervals names one period, which readers hold every call against. */
		if (microseconds(node->period_ns) && !node->periods.count)
			write_hist(node, &node->interval, microseconds(node->period_ns), out);
		write_tree(snapshot, node->id, out);
	}
}

int csv_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
	      FILE *out, struct cbt_error *error)
{
	(void)options;
	if (snapshot->origin == ORIGIN_FOLDED)
		return fail(error, "folded stacks have no call durations to write as CSV; "
				   "use pprof, svg or json");
	fputs("id,parent_id,name_id,parent_name_id,name,time_between_calls,time_delta_µs,count\n",
	      out);
	write_tree(snapshot, NO_NODE, out);
	return 0;
}
