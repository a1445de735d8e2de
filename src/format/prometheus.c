#include "format/prometheus.h"

#include "diagnose/verdict.h"
#include "format/decimal.h"
#include "model/xrun_tally.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

static const uint64_t bucket_bounds[] = {
	10 * US, 25 * US, 50 * US, 100 * US, 250 * US, 500 * US, 1 * MS,   2 * MS,   3 * MS,
	5 * MS,	 7 * MS,  10 * MS, 15 * MS,  25 * MS,  50 * MS,	 100 * MS, 250 * MS, 1000 * MS,
};

struct label {
	const char *name, *value;
};

struct series_value {
	uint64_t value; /* of a histogram, the sum */
	uint64_t count, buckets[ARRAY_LENGTH(bucket_bounds)];
};

struct writer {
	const struct cbt_snapshot *snapshot;
	struct verdict verdict;
	const struct graph *graph; /* whose series are being collected, or NULL */
	struct table series;	   /* of the family being collected, by labels */
	size_t *places; /* of each node that is an instance, among those of its callback */
	bool out_of_memory;
};

struct family {
	const char *name, *type, *help;
	/* One of the three. */
	void (*of_run)(struct writer *writer);
	void (*of_node)(struct writer *writer, const struct node *node);
	void (*of_graph)(struct writer *writer, const struct graph *graph);
};

static void write_escaped(const char *text, FILE *out)
{
	for (; text && *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
}

static bool number_instances(struct writer *writer)
{
	struct table counts = { 0 };
	bool ok;

	writer->places = calloc(writer->snapshot->nodes.count + 1, sizeof(*writer->places));
	ok = writer->places;
	VEC_EACH(node, &writer->snapshot->nodes) {
		uintptr_t key[] = { (uintptr_t)node->name, (uintptr_t)node->module,
				    (uintptr_t)node->parent };
		size_t *count;

		if (!ok || !node->instance)
			continue;
		count = table_get(&counts, key, sizeof(key), sizeof(*count));
		ok = count;
		if (ok)
			writer->places[node->id] = ++*count;
	}
	table_free(&counts);
	return ok;
}

/* Without a pid or an address, which would make new series each time that the target starts. */
static struct long_text lasting_name(const struct writer *writer, const struct node *node)
{
	if (node_is_named_by_address(node))
		return long_text("%s [#%zu]", node->name ?: "?", writer->places[node->id]);
	return node_own_name(node);
}

static void write_path(const struct writer *writer, const struct node *node, FILE *out)
{
	if (node->parent != NO_NODE) {
		write_path(writer, &writer->snapshot->nodes.items[node->parent], out);
		fputc('/', out);
	}
	write_escaped(node->instance ? lasting_name(writer, node).text : node->name, out);
}

/* To Prometheus an empty label is an absent one, so both must give the same text. */
static void write_label(struct label label, FILE *out)
{
	if (!label.value || !*label.value)
		return;
	fprintf(out, ",%s=\"", label.name);
	write_escaped(label.value, out);
	fputc('"', out);
}

/* NULL in the target itself, and for a function, which any of its processes may yet run. */
static const char *program_of(const struct cbt_snapshot *snapshot, const struct node *node)
{
	const struct node *root = snapshot_root_of(snapshot, node->id);
	const struct process_info *process =
		root->pid != snapshot->pid && node_is_per_process(snapshot, root)
			? snapshot_process(snapshot, root->pid)
			: NULL;

	return process ? process->comm : NULL;
}

/* NODE may be NULL. So may LABELS, which otherwise end with an empty one. */
static struct series_value *series_of(struct writer *writer, const struct node *node,
				      const struct label *labels)
{
	struct series_value *series = NULL;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out) {
		fputs("process=\"", out);
		write_escaped(writer->snapshot->whole_machine ? "(all)" : writer->snapshot->comm,
			      out);
		fputc('"', out);
		if (node) {
			fputs(",callback=\"", out);
			write_path(writer, node, out);
			fputc('"', out);
			write_label((struct label){ "module", node->module }, out);
			write_label((struct label){ "program", program_of(writer->snapshot, node) },
				    out);
		}
		if (writer->graph) {
			write_label((struct label){ "server", server_names[writer->graph->server] },
				    out);
			write_label((struct label){ "graph", writer->graph->name }, out);
		}
		for (; labels && labels->name; labels++)
			write_label(*labels, out);
		if (!fclose(out) && text)
			series = table_get(&writer->series, text, size, sizeof(*series));
	}
	free(text);
	writer->out_of_memory |= !series;
	return series;
}

static void add(struct writer *writer, const struct node *node, const struct label *labels,
		uint64_t value)
{
	struct series_value *series = series_of(writer, node, labels);

	if (series)
		series->value += value;
}

/* Of namesakes the newest wins: it is the stream that restarted. 0 is no setting. */
static void set(struct writer *writer, const struct node *node, uint64_t value)
{
	struct series_value *series = value ? series_of(writer, node, NULL) : NULL;

	if (series)
		series->value = value;
}

static void observe(struct writer *writer, const struct node *node, const struct cbt_hist *hist)
{
	struct series_value *series = hist->count ? series_of(writer, node, NULL) : NULL;

	if (!series)
		return;
	series->value += hist->sum;
	series->count += hist->count;
	for (size_t i = 0; i < ARRAY_LENGTH(bucket_bounds); i++)
		series->buckets[i] += hist_count_below(hist, bucket_bounds[i] + 1);
}

static void up(struct writer *writer)
{
	const struct cbt_snapshot *snapshot = writer->snapshot;

	add(writer, NULL, NULL,
	    !snapshot->target_exited &&
		    (snapshot->pid || snapshot->nodes.count || snapshot->whole_machine));
}

static void start_time(struct writer *writer)
{
	if (writer->snapshot->started_at > 0)
		add(writer, NULL, NULL, (uint64_t)writer->snapshot->started_at);
}

static void lost(struct writer *writer)
{
	add(writer, NULL, NULL, snapshot_lost(writer->snapshot));
}

static void marks(struct writer *writer)
{
	add(writer, NULL, NULL, writer->snapshot->mark_count);
}

static void status(struct writer *writer)
{
	for (enum status each = 0; each < STATUS_COUNT; each++)
		add(writer, NULL, (struct label[]){ { "status", status_names[each] }, { 0 } },
		    each == writer->verdict.status);
}

static void add_problem(struct writer *writer, const struct problem *problem, uint64_t value)
{
	const struct node *callback = problem->blame.callback;
	struct long_text name = callback ? lasting_name(writer, callback)
					 : long_text("%s", problem->blame.name ?: "");
	struct label labels[] = { { "kind", problem->kind }, { "blame", name.text }, { 0 } };

	add(writer, NULL, labels, value);
}

static void problems(struct writer *writer)
{
	VEC_EACH(problem, &writer->verdict.problems)
		add_problem(writer, problem, problem->count);
}

static void risks(struct writer *writer)
{
	VEC_EACH(risk, &writer->verdict.risks)
		add_problem(writer, risk, 1);
}

static void findings(struct writer *writer)
{
	const struct cbt_snapshot *snapshot = writer->snapshot;

	VEC_EACH(finding, &snapshot->findings) {
		struct label labels[] = { { "kind", finding_kind_names[finding->kind] },
					  { "name", finding->name },
					  { "scope", scope_names[finding->scope] },
					  { 0 } };

		add(writer, finding->node == NO_NODE ? NULL : &snapshot->nodes.items[finding->node],
		    labels, finding->count);
	}
}

/* Not node_count: a call in flight that is then lost would make the counter fall. */
static void calls(struct writer *writer, const struct node *node)
{
	add(writer, node, NULL, node->duration.count + node->abandoned + node->untimed);
}

static void in_flight(struct writer *writer, const struct node *node)
{
	add(writer, node, NULL, node->in_flight);
}

static void calls_by_key(struct writer *writer, const struct node *node)
{
	VEC_EACH(row, &node->by_key) {
		char number[24];
		struct label labels[] = { { "key", row->other	? "other"
						   : row->label ? row->label
								: number },
					  { 0 } };

		if (node->keys_signed)
			snprintf(number, sizeof(number), "%" PRId64, (int64_t)row->value);
		else
			snprintf(number, sizeof(number), "%" PRIu64, row->value);
		add(writer, node, labels, row->count);
	}
}

static void bytes(struct writer *writer, const struct node *node)
{
	if (node->has_bytes)
		add(writer, node, NULL, node->bytes);
}

static bool can_be_late(const struct writer *writer, const struct node *node)
{
	return writer->snapshot->origin == ORIGIN_TRACE &&
	       (node->parent == NO_NODE || node->deadline_ns || node->late);
}

/* Every cause is there from the start: increase() cannot see a series that begins at 1. */
static void late(struct writer *writer, const struct node *node)
{
	for (int cause = 0; can_be_late(writer, node) && cause < CAUSE_GAP; cause++)
		add(writer, node, (struct label[]){ { "cause", cause_names[cause] }, { 0 } },
		    node->late_by_cause[cause]);
}

static void gaps(struct writer *writer, const struct node *node)
{
	if (can_be_late(writer, node))
		add(writer, node, NULL, node->gaps);
}

static void period(struct writer *writer, const struct node *node)
{
	set(writer, node, node->period_ns);
}

static void deadline(struct writer *writer, const struct node *node)
{
	set(writer, node, node->deadline_ns);
}

static void duration(struct writer *writer, const struct node *node)
{
	observe(writer, node, &node->duration);
}

static void oncpu(struct writer *writer, const struct node *node)
{
	observe(writer, node, &node->oncpu);
}

static void interval(struct writer *writer, const struct node *node)
{
	observe(writer, node, &node->interval);
}

static void wakeup(struct writer *writer, const struct node *node)
{
	observe(writer, node, &node->wakeup);
}

static void graph_cycles(struct writer *writer, const struct graph *graph)
{
	add(writer, NULL, NULL, graph->cycles);
}

static void graph_xruns(struct writer *writer, const struct graph *graph)
{
	add(writer, NULL, NULL, graph->xruns);
}

static void graph_unheard(struct writer *writer, const struct graph *graph)
{
	add(writer, NULL, NULL, graph->unheard);
}

static void xruns(struct writer *writer, const struct graph *graph)
{
	VEC_EACH(tally, &graph->tallies) {
		struct label labels[] = { { "culprit", tally->culprit },
					  { "kind", glitch_kind_names[tally->kind] },
					  { "cause", xrun_cause_names[tally->cause] },
					  { 0 } };

		add(writer, NULL, labels, tally->count);
	}
}

static void cycle_period(struct writer *writer, const struct graph *graph)
{
	set(writer, NULL, graph_period(graph));
}

static void cycle_duration(struct writer *writer, const struct graph *graph)
{
	observe(writer, NULL, &graph->duration);
}

/* Values are nanoseconds until they are printed, where the name says seconds. */
static const struct family families[] = {
	{ "up", "gauge", "Whether the target is running and traced.", .of_run = up },
	{ "start_time_seconds", "gauge", "When counting began, since the Unix epoch.",
	  .of_run = start_time },
	{ "lost_total", "counter", "Events that the tracer dropped.", .of_run = lost },
	{ "marks_total", "counter", "Marks, such as calls of an xrun handler.", .of_run = marks },
	{ "verdict", "gauge", "1 for the run's status, 0 for the others.", .of_run = status },
	{ "problem_glitches", "gauge", "Glitches that a problem explains.", .of_run = problems },
	{ "risks", "gauge", "What may cause a glitch, but has not yet.", .of_run = risks },
	{ "calls_total", "counter", "Calls that have ended.", .of_node = calls },
	{ "calls_in_flight", "gauge", "Calls that have not ended.", .of_node = in_flight },
	{ "calls_by_key_total", "counter", "Calls by the value of --key.",
	  .of_node = calls_by_key },
	{ "bytes_total", "counter", "The sum of --bytes.", .of_node = bytes },
	{ "late_calls_total", "counter", "Calls that ended past their deadline.", .of_node = late },
	{ "gaps_total", "counter", "Intervals over 1.5 periods with no late call.",
	  .of_node = gaps },
	{ "findings_total", "counter",
	  "Syscalls, page faults, allocations, locks and other audited calls.",
	  .of_run = findings },
	{ "period_seconds", "gauge", "The expected time between calls.", .of_node = period },
	{ "deadline_seconds", "gauge", "The budget of a call.", .of_node = deadline },
	{ "call_duration_seconds", "histogram", "Wall time of a call.", .of_node = duration },
	{ "call_oncpu_seconds", "histogram", "CPU time of a call.", .of_node = oncpu },
	{ "call_interval_seconds", "histogram", "Time from start to start.", .of_node = interval },
	{ "call_wakeup_seconds", "histogram", "Time from wake-up to running.", .of_node = wakeup },
	{ "graph_cycles_total", "counter", "Cycles of an audio server's graph.",
	  .of_graph = graph_cycles },
	{ "graph_xruns_total", "counter", "Xruns of a graph.", .of_graph = graph_xruns },
	{ "graph_unheard_xruns_total", "counter", "Xruns that reached no output.",
	  .of_graph = graph_unheard },
	{ "xruns_total", "counter", "Xruns by culprit, kind and cause.", .of_graph = xruns },
	{ "graph_period_seconds", "gauge", "The latest period of a graph.",
	  .of_graph = cycle_period },
	{ "graph_cycle_seconds", "histogram", "Time from a cycle's start to its last member's end.",
	  .of_graph = cycle_duration },
};

static void write_series(const struct family *family, const struct series_value *series, FILE *out)
{
	struct short_text value =
		decimal_text(series->value, strstr(family->name, "_seconds") ? 9 : 0);
	const char *name = family->name, *labels = table_key(series);

	if (strcmp(family->type, "histogram") != 0) {
		fprintf(out, "cbtrace_%s{%s} %s\n", name, labels, value.text);
		return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(bucket_bounds); i++)
		fprintf(out, "cbtrace_%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, labels,
			decimal_text(bucket_bounds[i], 9).text, series->buckets[i]);
	fprintf(out, "cbtrace_%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels,
		series->count);
	fprintf(out, "cbtrace_%s_sum{%s} %s\n", name, labels, value.text);
	fprintf(out, "cbtrace_%s_count{%s} %" PRIu64 "\n", name, labels, series->count);
}

static void collect(struct writer *writer, const struct family *family)
{
	if (family->of_run) {
		family->of_run(writer);
	} else if (family->of_node) {
		VEC_EACH(node, &writer->snapshot->nodes)
			family->of_node(writer, node);
	} else {
		VEC_EACH(graph, &writer->snapshot->graphs) {
			writer->graph = graph;
			family->of_graph(writer, graph);
		}
		writer->graph = NULL;
	}
}

int prometheus_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		     FILE *out, struct cbt_error *error)
{
	struct writer writer = { .snapshot = snapshot };

	(void)options;
	if (!number_instances(&writer)) {
		free(writer.places);
		return fail_memory(error);
	}
	writer.out_of_memory = !verdict_build(&writer.verdict, snapshot);
	for (const struct family *family = families; family < families + ARRAY_LENGTH(families);
	     family++) {
		collect(&writer, family);
		if (writer.series.count)
			fprintf(out, "# HELP cbtrace_%s %s\n# TYPE cbtrace_%s %s\n", family->name,
				family->help, family->name, family->type);
		TABLE_EACH(struct series_value, series, &writer.series)
			write_series(family, series, out);
		table_free(&writer.series);
	}
	verdict_free(&writer.verdict);
	free(writer.places);
	return writer.out_of_memory ? fail_memory(error) : 0;
}
