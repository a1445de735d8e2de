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
static void write_steps(struct emitter *json, const struct cbt_hist *hist)
{
	uint64_t count = 0;

	emit_array_item(json, "steps");
	VEC_EACH(bin, &hist->bins) {
		bool is_last = bin + 1 == hist->bins.items + hist->bins.count;

		count += bin->count;
		if (!is_last && step_of(bin[1].value) == step_of(bin->value))
			continue;
		emit_array_item(json, NULL);
		emit_signed_item(json, NULL, step_of(bin->value));
		emit_unsigned_item(json, NULL, count);
		emit_close(json, ']');
		count = 0;
	}
	emit_close(json, ']');
}

static void write_hist(struct emitter *json, const char *key, const struct cbt_hist *hist)
{
	emit_object_item(json, key);
	emit_unsigned_item(json, "count", hist->count);
	emit_unsigned_item(json, "min", hist->min);
	emit_unsigned_item(json, "max", hist->max);
	emit_unsigned_item(json, "sum", hist->sum);
	emit_unsigned_item(json, "p50", hist_percentile(hist, 50));
	emit_unsigned_item(json, "p99", hist_percentile(hist, 99));
	emit_bool_item(json, "coarse", is_coarse(hist));
	write_steps(json, hist);
	emit_close(json, '}');
}

static void write_series(struct emitter *json, const struct series *series)
{
	emit_object_item(json, "series");
	emit_unsigned_item(json, "width", series->bin_ns);
	emit_array_item(json, "bins");
	VEC_EACH(bin, &series->bins) {
		emit_array_item(json, NULL);
		emit_unsigned_item(json, NULL, bin->count);
		emit_unsigned_item(json, NULL, bin->sum);
		emit_unsigned_item(json, NULL, bin->max);
		emit_unsigned_item(json, NULL, bin->late);
		emit_close(json, ']');
	}
	emit_close(json, ']');
	emit_close(json, '}');
}

static void write_row_name(struct emitter *json, const struct node *node, const struct row *row,
			   bool is_client)
{
	if (row->other || row->label)
		emit_text_item(json, "name", row->other ? "other" : row->label);
	else if (is_client)
		emit_format_item(json, "name", "0x%" PRIx64 "%s", row->value,
				 row->closed ? " (closed)" : "");
	else if (node->keys_signed)
		emit_format_item(json, "name", "%" PRId64, (int64_t)row->value);
	else
		emit_format_item(json, "name", "%" PRIu64, row->value);
}

static void write_rows(struct emitter *json, const struct node *node, bool clients)
{
	const struct row *rows = clients ? node->by_client.items : node->by_key.items;
	size_t count = clients ? node->by_client.count : node->by_key.count;

	emit_object_item(json, clients ? "clients" : "keys");
	emit_array_item(json, "rows");
	for (size_t i = 0; i < count && i < MAX_ROWS; i++) {
		emit_object_item(json, NULL);
		write_row_name(json, node, &rows[i], clients);
		emit_unsigned_item(json, "count", rows[i].count);
		emit_unsigned_item(json, "bytes", rows[i].bytes);
		emit_unsigned_item(json, "sum", rows[i].duration.sum);
		emit_unsigned_item(json, "max", rows[i].duration.max);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_unsigned_item(json, "total", count);
	emit_close(json, '}');
}

static void write_node(struct emitter *json, const struct node *node)
{
	uint64_t over_period =
		node->duration.count - hist_count_below(&node->duration, node->period_ns);

	emit_object_item(json, NULL);
	emit_signed_item(json, "id", node->id);
	emit_signed_item(json, "parent", node->parent);
	emit_text_item(json, "name", node->name ? node->name : "[unknown]");
	emit_text_item(json, "module", node->module);
	emit_text_item(json, "kind", node_kind_names[node->kind]);
	emit_unsigned_item(json, "count", node_count(node));
	emit_unsigned_item(json, "abandoned", node->abandoned);
	emit_unsigned_item(json, "untimed", node->untimed);
	emit_unsigned_item(json, "inFlight", node->in_flight);
	emit_unsigned_item(json, "period", node->period_ns);
	emit_bool_item(json, "inferred", node->period_source == PERIOD_INFERRED);
	emit_unsigned_item(json, "deadline", node->deadline_ns);
	emit_unsigned_item(json, "late", node->late);
	emit_unsigned_item(json, "gaps", node->gaps);
	emit_unsigned_item(json, "overPeriod", node->period_ns ? over_period : 0);
	emit_unsigned_item(json, "offCpu", node->offcpu_count.sum);
	emit_unsigned_item(json, "overhead", node->overhead_ns);
	emit_bool_item(json, "hasBytes", node->has_bytes);
	write_hist(json, "duration", &node->duration);
	write_hist(json, "oncpu", &node->oncpu);
	write_hist(json, "interval", &node->interval);
	write_hist(json, "wakeup", &node->wakeup);
	write_series(json, &node->series);
	write_rows(json, node, false);
	write_rows(json, node, true);
	emit_close(json, '}');
}

void data_nodes(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot)
{
	emit_array_item(json, key);
	VEC_EACH(node, &snapshot->nodes)
		write_node(json, node);
	emit_close(json, ']');
}
