#include "format/web/flame.h"

#include "format/decimal.h"
#include "format/profile/lines.h"
#include "format/web/web.h"

#include <inttypes.h>

/* Past this a browser labours, so the narrowest go. Their time stays in their callers. */
#define MAX_BOXES 10000
#define ROW_HEIGHT 20
#define BAR_HEIGHT 64

struct box {
	struct line_step step;
	size_t depth; /* 0 for "all" */
	struct weights weights;
};

struct flame {
	struct lines lines;
	VEC(struct box) boxes; /* parents first, siblings in order */
	double least_share;
	bool out_of_memory;
};

/* In any measure: an allocation is wide in calls alone. */
static bool is_wide_enough(const struct flame *flame, const struct weights *weights)
{
	for (int i = 0; i < MEASURE_COUNT; i++)
		if (weights->of[i] &&
		    (double)weights->of[i] >= flame->least_share * (double)flame->lines.total.of[i])
			return true;
	return false;
}

static bool add_box(struct flame *flame, struct box box)
{
	struct box *added = flame->boxes.count < MAX_BOXES ? VEC_ADD(&flame->boxes) : NULL;

	if (added)
		*added = box;
	else if (flame->boxes.count < MAX_BOXES)
		flame->out_of_memory = true;
	return added;
}

/* A box begins at the first line that has its path. False if there are too many. */
static bool list_boxes(struct flame *flame)
{
	const struct line *first = flame->lines.list.items;
	const struct line *end = first ? first + flame->lines.list.count : NULL;
	struct line_step all = { profile_name(&flame->lines.profile, "all"), STEP_NOTE };

	flame->boxes.count = 0;
	if (!add_box(flame, (struct box){ all, 0, flame->lines.total }))
		return false;
	VEC_EACH(line, &flame->lines.list) {
		for (size_t i = line->shared; i < line->depth; i++) {
			struct box box = { line->steps[i], i + 1, line->weights };

			for (const struct line *next = line + 1; next < end && next->shared > i;
			     next++)
				weights_add(&box.weights, &next->weights);
			if (!is_wide_enough(flame, &box.weights))
				break;
			if (!add_box(flame, box))
				return false;
		}
	}
	return true;
}

static const char *colour_of(const struct box *box, const char *name)
{
	static const char *const code[] = { "#f6c177", "#f4b266", "#f7cf8b", "#f0a868", "#f3d59f" };
	unsigned hash = 0;

	if (box->step.kind == STEP_CALLBACK)
		return "#9cc4f0";
	if (box->step.kind == STEP_FINDING)
		return "#f29b9b";
	if (box->step.kind == STEP_NOTE)
		return "#c9ced6";
	for (; *name; name++)
		hash = hash * 31 + (unsigned char)*name;
	return code[hash % ARRAY_LENGTH(code)];
}

static struct short_text percent(uint64_t part, uint64_t total, int places)
{
	unsigned __int128 scaled = (unsigned __int128)part * 100;

	for (int i = 0; i < places; i++)
		scaled *= 10;
	return decimal_text(total ? (uint64_t)((scaled + total / 2) / total) : 0, places);
}

/* A nested <svg> clips its label at any width of the window. */
static void write_box(const struct flame *flame, const struct box *box, uint64_t x, FILE *out)
{
	enum measure measure = main_measure(flame->lines.profile.snapshot);
	const char *name = flame->lines.profile.names.items[box->step.name];
	uint64_t weight = box->weights.of[measure], total = flame->lines.total.of[measure];

	fprintf(out,
		"<svg class=\"box\" x=\"%s%%\" y=\"%zu\" width=\"%s%%\" height=\"%d\"%s "
		"data-depth=\"%zu\" data-weights=\"",
		percent(x, total, 4).text, box->depth * ROW_HEIGHT, percent(weight, total, 4).text,
		ROW_HEIGHT - 1, weight ? "" : " display=\"none\"", box->depth);
	for (int i = 0; i < MEASURE_COUNT; i++)
		fprintf(out, "%s%" PRIu64, i ? " " : "", box->weights.of[i]);
	fputs("\"><title>", out);
	markup_write(name, out);
	fprintf(out,
		" (%s%%)</title><rect width=\"100%%\" height=\"100%%\" fill=\"%s\"/>"
		"<text x=\"4\" y=\"14\">",
		percent(weight, total, 2).text, colour_of(box, name));
	markup_write(name, out);
	fputs("</text></svg>\n", out);
}

static bool write_boxes(const struct flame *flame, size_t rows, FILE *out)
{
	enum measure measure = main_measure(flame->lines.profile.snapshot);
	uint64_t *next_x = calloc(rows + 1, sizeof(*next_x));

	if (!next_x)
		return false;
	VEC_EACH(box, &flame->boxes) {
		write_box(flame, box, next_x[box->depth], out);
		next_x[box->depth + 1] = next_x[box->depth];
		next_x[box->depth] += box->weights.of[measure];
	}
	free(next_x);
	return true;
}

static void write_bar(const struct flame *flame, bool alone, FILE *out)
{
	static const char *const labels[MEASURE_COUNT] = { "Count", "Wall time", "On CPU",
							   "Blocked" };
	const struct cbt_snapshot *snapshot = flame->lines.profile.snapshot;

	fprintf(out,
		"<foreignObject width=\"100%%\" height=\"%d\">"
		"<div xmlns=\"http://www.w3.org/1999/xhtml\" class=\"flame-bar\"><div>",
		BAR_HEIGHT);
	if (alone) {
		fputs("<b>", out);
		markup_write(subject_of(snapshot), out);
		fputs("</b>", out);
	}
	fputs("<select aria-label=\"Measure\">", out);
	for (int i = 0; i < MEASURE_COUNT; i++)
		if (measure_name(snapshot, i))
			fprintf(out, "<option value=\"%d\" data-name=\"%s\"%s>%s</option>", i,
				measure_name(snapshot, i),
				i == (int)main_measure(snapshot) ? " selected=\"\"" : "",
				labels[i]);
	fputs("</select><input type=\"search\" placeholder=\"Search\" aria-label=\"Search "
	      "frames\"/>"
	      "<button type=\"button\" class=\"next\" disabled=\"\">Next match</button>"
	      "<button type=\"button\" class=\"reset\">Reset zoom</button><output></output><span>",
	      out);
	if (flame->least_share > 0)
		fprintf(out, "Frames under %s%% are left out.",
			decimal_text((uint64_t)(flame->least_share * 1e6 + 0.5), 4).text);
	fputs("</span></div><p aria-live=\"polite\"></p></div></foreignObject>\n", out);
}

static bool write_graph(const struct flame *flame, bool alone, FILE *out)
{
	size_t rows = 0;
	bool ok;

	VEC_EACH(box, &flame->boxes)
		if (box->depth >= rows)
			rows = box->depth + 1;
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame\" width=\"100%%\" "
		"height=\"%zu\" font-family=\"sans-serif\" font-size=\"12\">\n<style>%s</style>\n",
		BAR_HEIGHT + rows * ROW_HEIGHT, flame_css);
	write_bar(flame, alone, out);
	fprintf(out,
		"<svg class=\"boxes\" y=\"%d\" tabindex=\"0\" role=\"application\" "
		"aria-label=\"Flame graph: arrows move, Enter zooms, Escape resets\">\n",
		BAR_HEIGHT);
	ok = write_boxes(flame, rows, out);
	fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_js);
	return ok;
}

bool flame_write(const struct cbt_snapshot *snapshot, bool alone, FILE *out)
{
	struct flame flame = { 0 };
	bool ok = lines_build(&flame.lines, snapshot);

	while (ok && !list_boxes(&flame)) {
		flame.least_share = flame.least_share > 0 ? flame.least_share * 2 : 0.00001;
		ok = !flame.out_of_memory;
	}
	ok = ok && !flame.lines.profile.out_of_memory && write_graph(&flame, alone, out);
	VEC_FREE(&flame.boxes);
	lines_free(&flame.lines);
	return ok;
}

int svg_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
	      FILE *out, struct cbt_error *error)
{
	(void)options;
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	return flame_write(snapshot, true, out) ? 0 : fail_memory(error);
}
