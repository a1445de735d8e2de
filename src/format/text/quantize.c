#include "format/text/quantize.h"

#define BAR_WIDTH 40
#define LOG2_ROWS 67 /* -1, 0, 64 powers of two, and an empty one above them */
#define BRIEF_NODES 4

/* Linear rows have one before them for what lies below, and one after for what lies above. */
struct rows {
	uint64_t low, high, step; /* a step of 0 means powers of two */
	size_t count;
	uint64_t counts[LINEAR_MAX_ROWS + 3];
};

static size_t row_of(const struct rows *rows, uint64_t value)
{
	if (!rows->step)
		return value ? 65 - (size_t)__builtin_clzll(value) : 1;
	if (value < rows->low)
		return 0;
	return value >= rows->high ? rows->count - 1 : 1 + (value - rows->low) / rows->step;
}

static struct long_text row_label(const struct rows *rows, size_t row)
{
	if (!rows->step && row < 2)
		return long_text("%d", (int)row - 1);
	if (!rows->step)
		return long_text("%.0f", (double)((__uint128_t)1 << (row - 2)));
	if (!row)
		return long_text("< %" PRIu64, rows->low);
	if (row == rows->count - 1)
		return long_text(">= %" PRIu64, rows->high);
	return long_text("%" PRIu64, rows->low + (row - 1) * rows->step);
}

static void choose_rows(struct rows *rows, const struct cbt_render_options *options, bool linear)
{
	uint64_t low = options->linear.low, high = options->linear.high;
	uint64_t step = linear && high > low ? options->linear.step : 0;

	if (step && (high - low - 1) / step > LINEAR_MAX_ROWS)
		step = 0;
	rows->low = low;
	rows->high = high;
	rows->step = step;
	rows->count = step ? (high - low - 1) / step + 3 : LOG2_ROWS;
	for (size_t row = 0; row < rows->count; row++)
		rows->counts[row] = 0;
}

void write_histogram(struct page *page, const char *title, const struct cbt_hist *hist, bool linear)
{
	static const char bar[BAR_WIDTH + 1] = "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@";
	size_t first = SIZE_MAX, last = 0;
	__uint128_t total = 0;
	struct rows rows;

	choose_rows(&rows, page->options, linear);
	VEC_EACH(bin, &hist->bins) {
		uint64_t value = bin->value < hist->min	  ? hist->min
				 : bin->value > hist->max ? hist->max
							  : bin->value;
		size_t row = row_of(&rows, value);

		rows.counts[row] += bin->count;
		total += bin->count;
		first = row < first ? row : first;
		last = row > last ? row : last;
	}
	if (!total)
		return;
	fprintf(page->out, "\n  %s\n%16s  ------------- Distribution ------------- count\n", title,
		"value");
	for (size_t row = first - (first > 0); row <= last + 1 && row < rows.count; row++) {
		int length = (int)(((__uint128_t)rows.counts[row] * 2 * BAR_WIDTH + total) /
				   (2 * total));

		fprintf(page->out, "%16s |%-*.*s %" PRIu64 "\n", row_label(&rows, row).text,
			BAR_WIDTH, length, bar, rows.counts[row]);
	}
}

static void write_node(struct page *page, const struct node *node)
{
	const struct {
		enum shown_hist bit;
		const struct cbt_hist *hist;
		const char *title, *max_title;
	} hists[] = {
		{ SHOW_DURATION, &node->duration, "callback duration ns",
		  "callback duration max ns" },
		{ SHOW_ONCPU, &node->oncpu, "callback on-cpu duration ns",
		  "callback on-cpu duration max ns" },
		{ SHOW_OFFCPU, &node->offcpu_count, "offcpu count", NULL },
		{ SHOW_INTERVAL, &node->interval, "callback interval ns", NULL },
		{ SHOW_WAKEUP, &node->wakeup, "wakeup latency ns", NULL },
	};
	unsigned shown = page->options->hists ?: SHOW_DURATION | SHOW_ONCPU | SHOW_OFFCPU;
	const char *before = "\n";

	page_heading(page, node_path(page->snapshot, node).text);
	if (!node_count(node)) {
		page_line(page, TONE_PLAIN, "It never ran.");
		return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(hists); i++) {
		if (hists[i].bit & shown && hists[i].hist->count)
			write_histogram(page, hists[i].title, hists[i].hist,
					hists[i].bit != SHOW_OFFCPU);
		else if (hists[i].bit & page->options->hists)
			fprintf(page->out, "\n  %s: not measured\n", hists[i].title);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(hists); i++) {
		if (hists[i].bit & shown && hists[i].hist->count && hists[i].max_title) {
			fprintf(page->out, "%s  %-50s %16" PRIu64 "\n", before, hists[i].max_title,
				hists[i].hist->max);
			before = "";
		}
	}
}

/* Unasked, a large tree shows only its first roots that ran more than once. */
void write_quantize(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	bool brief = page->brief && !page->options->hists && !page->options->linear.step;
	bool cut = brief && snapshot->nodes.count > BRIEF_NODES;
	size_t shown = 0, left_out = 0;
	int depth = 0;

	if (!snapshot->nodes.count)
		page_line(page, TONE_PLAIN, "There are no callbacks, and so no histograms.");
	for (const struct node *node = snapshot_first_child(snapshot, NO_NODE); node;
	     node = next_in_tree(snapshot, node, &depth)) {
		if (brief && !node->duration.count)
			continue;
		if (cut && (depth || node->duration.count < 2 || shown == BRIEF_NODES)) {
			left_out++;
			continue;
		}
		write_node(page, node);
		shown++;
	}
	if (left_out) {
		page_break(page);
		page_line(page, TONE_PLAIN, "-f quantize shows the histograms of %s.",
			  counted(left_out, shown ? "more callback" : "callback").text);
	}
}
