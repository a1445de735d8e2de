#include "format/text/stats.h"

#include "format/text/samples.h"

#define MAX_NAME_WIDTH 56
#define BRIEF_CLIENTS 20
#define SAMPLE_ROWS 40

/* It is walked twice: to measure the names, then to print. */
struct sheet {
	struct page *page;
	bool printing, has_bytes;
	int name_width;
};

static void write_figure(FILE *out, int width, int decimals, double part, double whole)
{
	if (whole > 0)
		fprintf(out, " %*.*f", width, decimals, part / whole);
	else
		fprintf(out, " %*s", width, "-");
}

static void visit_row(struct sheet *sheet, const char *name, const struct row *row, bool has_bytes)
{
	const struct cbt_hist *time = &row->duration;
	double seconds = (double)sheet->page->snapshot->elapsed_ns / 1e9;
	double microsecond = time->count ? 1e3 : 0;
	int width = text_width(name);
	FILE *out = sheet->page->out;

	if (!sheet->printing) {
		sheet->has_bytes |= has_bytes;
		if (width > sheet->name_width && width <= MAX_NAME_WIDTH)
			sheet->name_width = width;
		return;
	}
	page_pad(sheet->page, name, sheet->name_width);
	fprintf(out, " %9" PRIu64, row->count);
	write_figure(out, 9, 1, call_rate(sheet->page->snapshot, row->count), seconds > 0);
	write_figure(out, 9, 1, time->min, microsecond);
	write_figure(out, 9, 1, time->sum, 1e3 * (double)time->count);
	write_figure(out, 9, 1, time->max, microsecond);
	write_figure(out, 10, 3, time->sum, 1e6);
	if (has_bytes) {
		fprintf(out, " %11" PRIu64, row->bytes);
		write_figure(out, 11, 0, row->bytes, seconds);
		write_figure(out, 10, 1, row->bytes, row->count);
	} else if (sheet->has_bytes) {
		fprintf(out, " %11s %11s %10s", "-", "-", "-");
	}
	fputc('\n', out);
}

static struct long_text key_name(const struct node *node, const struct row *row)
{
	if (row->other)
		return long_text("other keys");
	if (row->label)
		return long_text("%s", row->label);
	return node->keys_signed ? long_text("key %" PRId64, (int64_t)row->value)
				 : long_text("key %" PRIu64, row->value);
}

static struct long_text client_name(const struct row *row)
{
	if (row->other)
		return long_text("other clients");
	return long_text("client 0x%" PRIx64 "%s", row->value, row->closed ? " (closed)" : "");
}

static void visit_node(struct sheet *sheet, const struct node *node, int depth)
{
	struct row own = { .count = node_count(node),
			   .bytes = node->bytes,
			   .duration = node->duration };
	size_t clients = node->by_client.count;
	int indent = 2 * depth;

	visit_row(sheet,
		  long_text("%*s%s", indent, "", node_text(sheet->page->snapshot, node).text).text,
		  &own, node->has_bytes);
	VEC_EACH(row, &node->by_key)
		visit_row(sheet, long_text("%*s  %s", indent, "", key_name(node, row).text).text,
			  row, node->has_bytes);
	if (sheet->page->brief && clients > BRIEF_CLIENTS) {
		if (sheet->printing)
			fprintf(sheet->page->out, "%*s  (-f stats shows its %zu clients)\n", indent,
				"", clients);
		return;
	}
	VEC_EACH(row, &node->by_client)
		visit_row(sheet, long_text("%*s  %s", indent, "", client_name(row).text).text, row,
			  node->has_bytes);
}

static void visit_all(struct sheet *sheet)
{
	const struct cbt_snapshot *snapshot = sheet->page->snapshot;
	int depth = 0;

	for (const struct node *node = snapshot_first_child(snapshot, NO_NODE); node;
	     node = next_in_tree(snapshot, node, &depth))
		visit_node(sheet, node, depth);
}

void write_stats(struct page *page)
{
	struct sheet sheet = { page, .name_width = text_width("callback") };

	if (page->snapshot->origin != ORIGIN_FOLDED) {
		visit_all(&sheet);
		page_heading(page, "Statistics");
		page_pad(page, "callback", sheet.name_width);
		fprintf(page->out,
			"     calls   calls/s    min µs    avg µs    max µs   total ms%s\n",
			sheet.has_bytes ? "       bytes     bytes/s bytes/call" : "");
		sheet.printing = true;
		visit_all(&sheet);
	}
	if (!page->brief)
		write_samples(page, SAMPLE_ROWS);
}
