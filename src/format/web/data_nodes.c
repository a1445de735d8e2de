#include "format/web/data_nodes.h"

#include "model/words.h"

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
		emit_real_item(json, "mean", ratio(rows[i].duration.sum, rows[i].duration.count));
		emit_unsigned_item(json, "max", rows[i].duration.max);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_unsigned_item(json, "total", count);
	emit_close(json, '}');
}

/* What its calls are held against. No one line stands for threads with different periods. */
static uint64_t limit_of(const struct node *node)
{
	return node->periods.count ? 0 : node->deadline_ns ?: node->period_ns;
}

static void write_limit(struct emitter *json, const struct node *node)
{
	emit_array_item(json, "limit");
	emit_unsigned_item(json, NULL, limit_of(node));
	emit_text_item(json, NULL,
		       limit_of(node) != node->period_ns	? "deadline"
		       : node->period_source == PERIOD_INFERRED ? "inferred period"
								: "period");
	emit_close(json, ']');
}

static void write_figures(struct emitter *json, const struct cbt_snapshot *snapshot,
			  const struct node *node)
{
	const struct cbt_hist *time = &node->duration;
	const struct node *root = snapshot_root_of(snapshot, node->id);
	struct load load = node_load(snapshot, node);

	write_limit(json, node);
	emit_text_item(json, "budget",
		       !load.budget_ns	     ? NULL
		       : node->periods.count ? "each thread's own period"
					     : budget_text(node, load.budget_ns).text);
	emit_real_item(json, "meanLoad", load.mean);
	emit_real_item(json, "worstLoad", load.worst);
	emit_real_item(json, "rate", call_rate(snapshot, node_count(node)));
	emit_real_item(json, "oncpuShare", ratio(node->oncpu.sum, time->sum));
	emit_real_item(json, "rootShare",
		       node == root ? 1 : ratio(time->sum, node_time_ns(snapshot, root)));
	emit_real_item(json, "offCpu", ratio(node->offcpu_count.sum, time->count));
	emit_unsigned_item(json, "overhead", node_overhead_ns(snapshot, node));
}

static void write_node(struct emitter *json, const struct cbt_snapshot *snapshot,
		       const struct node *node)
{
	uint64_t over_period =
		node->duration.count - hist_count_below(&node->duration, node->period_ns);

	emit_object_item(json, NULL);
	emit_signed_item(json, "id", node->id);
	emit_signed_item(json, "parent", node->parent);
	emit_text_item(json, "name", node_own_name(node).text);
	emit_text_item(json, "owner", node_owner(snapshot, node).text);
	emit_text_item(json, "label", node_text(snapshot, node).text);
	emit_text_item(json, "module", node->module);
	emit_text_item(json, "kind", node_kind_names[node->kind]);
	emit_unsigned_item(json, "count", node_count(node));
	emit_unsigned_item(json, "abandoned", node->abandoned);
	emit_unsigned_item(json, "untimed", node->untimed);
	emit_unsigned_item(json, "inFlight", node->in_flight);
	emit_unsigned_item(json, "period", node->periods.count ? 0 : node->period_ns);
	emit_unsigned_item(json, "deadline", node->deadline_ns);
	emit_unsigned_item(json, "late", node->late);
	emit_unsigned_item(json, "gaps", node->gaps);
	emit_unsigned_item(json, "overPeriod", node->period_ns ? over_period : 0);
	write_figures(json, snapshot, node);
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
		write_node(json, snapshot, node);
	emit_close(json, ']');
}
