#include "format/web/data.h"

#include <inttypes.h>
#include <math.h>

#define STEPS_PER_OCTAVE 16
#define MAX_ROWS 100

static int step_of(uint64_t value)
{
	return value ? (int)(log2((double)value) * STEPS_PER_OCTAVE) : 0;
}

/* A source with one bin to each power of two cannot be drawn any finer. */
static bool is_coarse(const struct cbt_hist *hist)
{
	for (size_t i = 1; i < hist->bins.count; i++)
		if (step_of(hist->bins.items[i].value) / STEPS_PER_OCTAVE ==
		    step_of(hist->bins.items[i - 1].value) / STEPS_PER_OCTAVE)
			return false;
	return true;
}

/* [step, count] pairs, where a step's values begin at 2^(step / STEPS_PER_OCTAVE). */
static json_t *steps_json(const struct cbt_hist *hist)
{
	json_t *steps = json_array();
	uint64_t count = 0;

	VEC_EACH(bin, &hist->bins) {
		bool is_last = bin + 1 == hist->bins.items + hist->bins.count;

		count += bin->count;
		if (!is_last && step_of(bin[1].value) == step_of(bin->value))
			continue;
		steps = data_append(steps,
				    json_pack("[io]", step_of(bin->value), data_number(count)));
		count = 0;
	}
	return steps;
}

static json_t *hist_json(const struct cbt_hist *hist)
{
	return json_pack("{so so so so so so sb so}", "count", data_number(hist->count), "min",
			 data_number(hist->min), "max", data_number(hist->max), "sum",
			 data_number(hist->sum), "p50", data_number(hist_percentile(hist, 50)),
			 "p99", data_number(hist_percentile(hist, 99)), "coarse", is_coarse(hist),
			 "steps", steps_json(hist));
}

static json_t *series_json(const struct series *series)
{
	json_t *bins = json_array();

	VEC_EACH(bin, &series->bins)
		bins = data_append(bins, json_pack("[oooo]", data_number(bin->count),
						   data_number(bin->sum), data_number(bin->max),
						   data_number(bin->late)));
	return json_pack("{so so}", "width", data_number(series->bin_ns), "bins", bins);
}

static json_t *row_name(const struct node *node, const struct row *row, bool is_client)
{
	if (row->other || row->label)
		return json_string(row->other ? "other" : row->label);
	if (is_client)
		return json_sprintf("0x%" PRIx64 "%s", row->value, row->closed ? " (closed)" : "");
	if (node->keys_signed)
		return json_sprintf("%" PRId64, (int64_t)row->value);
	return json_sprintf("%" PRIu64, row->value);
}

static json_t *rows_json(const struct node *node, bool clients)
{
	const struct row *rows = clients ? node->by_client.items : node->by_key.items;
	size_t count = clients ? node->by_client.count : node->by_key.count;
	json_t *list = json_array();

	for (size_t i = 0; i < count && i < MAX_ROWS; i++)
		list = data_append(list, json_pack("{so so so so so}", "name",
						   row_name(node, &rows[i], clients), "count",
						   data_number(rows[i].count), "bytes",
						   data_number(rows[i].bytes), "sum",
						   data_number(rows[i].duration.sum), "max",
						   data_number(rows[i].duration.max)));
	return json_pack("{so so}", "rows", list, "total", data_number(count));
}

static json_t *node_json(const struct node *node)
{
	uint64_t over_period =
		node->duration.count - hist_count_below(&node->duration, node->period_ns);

	return json_pack(
		"{si si ss ss? ss so so so so so sb so so so so so so sb so so so so so so so}",
		"id", node->id, "parent", node->parent, "name",
		node->name ? node->name : "[unknown]", "module", node->module, "kind",
		node_kind_names[node->kind], "count", data_number(node_count(node)), "abandoned",
		data_number(node->abandoned), "untimed", data_number(node->untimed), "inFlight",
		data_number(node->in_flight), "period", data_number(node->period_ns), "inferred",
		node->period_inferred, "deadline", data_number(node->deadline_ns), "late",
		data_number(node->late), "gaps", data_number(node->gaps), "overPeriod",
		data_number(node->period_ns ? over_period : 0), "offCpu",
		data_number(node->offcpu_count.sum), "overhead", data_number(node->overhead_ns),
		"hasBytes", node->has_bytes, "duration", hist_json(&node->duration), "oncpu",
		hist_json(&node->oncpu), "interval", hist_json(&node->interval), "wakeup",
		hist_json(&node->wakeup), "series", series_json(&node->series), "keys",
		rows_json(node, false), "clients", rows_json(node, true));
}

json_t *data_nodes(const struct cbt_snapshot *snapshot)
{
	json_t *nodes = json_array();

	VEC_EACH(node, &snapshot->nodes)
		nodes = data_append(nodes, node_json(node));
	return nodes;
}
