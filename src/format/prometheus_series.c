#include "format/prometheus_series.h"

#include "format/decimal.h"

#include <inttypes.h>
#include <string.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

static const uint64_t bucket_bounds[] = {
	10 * US, 25 * US, 50 * US, 100 * US, 250 * US, 500 * US, 1 * MS,   2 * MS,   3 * MS,
	5 * MS,	 7 * MS,  10 * MS, 15 * MS,  25 * MS,  50 * MS,	 100 * MS, 250 * MS, 1000 * MS,
};

struct series_value {
	uint64_t value; /* of a histogram, the sum */
	uint64_t count, buckets[ARRAY_LENGTH(bucket_bounds)];
};

static void write_escaped(const char *text, FILE *out)
{
	for (; text && *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc(*text, out);
	}
}

bool metrics_number_instances(struct metrics *writer)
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
struct long_text metric_node_name(const struct metrics *writer, const struct node *node)
{
	if (node_is_named_by_address(node))
		return long_text("%s [#%zu]", node->name ?: "?", writer->places[node->id]);
	return node_own_name(node);
}

static void write_path(const struct metrics *writer, const struct node *node, FILE *out)
{
	if (node->parent != NO_NODE) {
		write_path(writer, &writer->snapshot->nodes.items[node->parent], out);
		fputc('/', out);
	}
	write_escaped(node->instance ? metric_node_name(writer, node).text : node->name, out);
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
static struct series_value *series_of(struct metrics *writer, const struct node *node,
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
		if (writer->pipeline)
			write_label((struct label){ "pipeline", writer->pipeline->name }, out);
		for (; labels && labels->name; labels++)
			write_label(*labels, out);
		if (!fclose(out) && text)
			series = table_get(&writer->series, text, size, sizeof(*series));
	}
	free(text);
	writer->out_of_memory |= !series;
	return series;
}

void metric_add(struct metrics *writer, const struct node *node, const struct label *labels,
		uint64_t value)
{
	struct series_value *series = series_of(writer, node, labels);

	if (series)
		series->value += value;
}

/* Of namesakes the newest wins: it is the stream that restarted. 0 is no setting. */
void metric_set(struct metrics *writer, const struct node *node, uint64_t value)
{
	struct series_value *series = value ? series_of(writer, node, NULL) : NULL;

	if (series)
		series->value = value;
}

void metric_observe(struct metrics *writer, const struct node *node, const struct cbt_hist *hist)
{
	struct series_value *series = hist->count ? series_of(writer, node, NULL) : NULL;

	if (!series)
		return;
	series->value += hist->sum;
	series->count += hist->count;
	for (size_t i = 0; i < ARRAY_LENGTH(bucket_bounds); i++)
		series->buckets[i] += hist_count_below(hist, bucket_bounds[i] + 1);
}

static void write_series(const char *name, const char *type, const struct series_value *series,
			 FILE *out)
{
	struct short_text value = decimal_text(series->value, strstr(name, "_seconds") ? 9 : 0);
	const char *labels = table_key(series);

	if (strcmp(type, "histogram") != 0) {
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

void metrics_write_family(struct metrics *writer, const char *name, const char *type,
			  const char *help, FILE *out)
{
	if (writer->series.count)
		fprintf(out, "# HELP cbtrace_%s %s\n# TYPE cbtrace_%s %s\n", name, help, name,
			type);
	TABLE_EACH(struct series_value, series, &writer->series)
		write_series(name, type, series, out);
	table_free(&writer->series);
}
