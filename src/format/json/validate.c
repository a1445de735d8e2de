#include "format/json/validate.h"

#include "model/rewrite.h"

#include <ctype.h>
#include <time.h>

#define DAMAGED "it is damaged: %s; copy or record it again"

struct place {
	int id, index;
};

struct numbering {
	struct place *places; /* by id; a node's new id is its position here */
	size_t count;
	bool dangling;
};

static int compare_places(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	return COMPARE(a->id, b->id);
}

static int new_id(int id, void *context)
{
	struct numbering *numbering = context;
	struct place wanted = { .id = id };
	const struct place *found = bsearch(&wanted, numbering->places, numbering->count,
					    sizeof(wanted), compare_places);

	numbering->dangling |= !found;
	return found ? (int)(found - numbering->places) : NO_NODE;
}

static const char *adopt_nodes(struct cbt_snapshot *snapshot, written_nodes *nodes,
			       struct numbering *numbering)
{
	for (size_t i = 0; i < numbering->count && !snapshot->out_of_memory; i++) {
		struct node *node = &nodes->items[numbering->places[i].index];
		int parent = NO_NODE;

		if (node->id == NO_NODE || (i && node->id == numbering->places[i - 1].id))
			return "a callback has no id of its own";
		if (node->parent != NO_NODE)
			parent = new_id(nodes->items[node->parent].id, numbering);
		if (parent >= (int)i)
			return "a callback's id is below its parent's";
		if (node->series.bins.count > SERIES_MAX_BINS ||
		    (node->series.bins.count && !node->series.bin_ns) ||
		    node->series.bin_ns > TIME_MAX / SERIES_MAX_BINS)
			return "a callback's series over time is out of bounds";
		snapshot_adopt_node(snapshot, parent, node);
	}
	return NULL;
}

int validate_nodes(struct cbt_snapshot *snapshot, written_nodes *nodes, struct cbt_error *error)
{
	struct numbering numbering = { calloc(nodes->count + 1, sizeof(struct place)), nodes->count,
				       false };
	const char *fault;

	if (!numbering.places)
		return fail_memory(error);
	for (size_t i = 0; i < nodes->count; i++)
		numbering.places[i] = (struct place){ nodes->items[i].id, (int)i };
	qsort(numbering.places, numbering.count, sizeof(struct place), compare_places);
	fault = adopt_nodes(snapshot, nodes, &numbering);
	if (!fault && (snapshot_renumber(snapshot, new_id, &numbering) || numbering.dangling))
		fault = "it refers to a callback that it does not hold";
	free(numbering.places);
	return fault ? fail(error, DAMAGED, fault) : 0;
}

static bool glitch_holds_together(const struct cbt_snapshot *snapshot, const struct glitch *glitch)
{
	VEC_EACH(step, &glitch->path)
		if (step->woken_by >= step - glitch->path.items)
			return false;
	return (size_t)glitch->graph < snapshot->graphs.count &&
	       glitch->culprit < (int)glitch->path.count;
}

int validate_glitches(struct cbt_snapshot *snapshot, struct cbt_error *error)
{
	/* These are written afresh from the pipelines. */
	VEC_EACH(glitch, &snapshot->glitches)
		if (glitch->kind == GLITCH_DROPPED_FRAME)
			glitch_free(glitch);
	VEC_KEEP(glitch, &snapshot->glitches, glitch->kind != GLITCH_DROPPED_FRAME);
	VEC_EACH(glitch, &snapshot->glitches)
		if (!glitch_holds_together(snapshot, glitch))
			return fail(error, DAMAGED,
				    "a glitch refers to a graph or a step that it does not hold");
	return 0;
}

void complete_older_file(struct cbt_snapshot *snapshot)
{
	int pid = snapshot->pid;

	if (pid)
		snapshot_add_process(snapshot, pid, snapshot->comm, NULL);
	VEC_EACH(thread, &snapshot->threads)
		if (thread->pid != pid)
			pid = 0;
	VEC_EACH(node, &snapshot->nodes) {
		node->pid = pid;
		if (node->period_ns && !node->period_source)
			node->period_source =
				node->kind == NODE_SCOPE ? PERIOD_DECLARED : PERIOD_GIVEN;
	}
}

static bool in_row(uint64_t value, uint64_t low)
{
	return value >= low && value - low < (low ?: 1);
}

bool bins_from_log2(struct written_hist *written)
{
	struct cbt_hist *hist = &written->hist;
	uint64_t up_to_p99 = hist->count - (hist->count + 99) / 100, seen = 0;

	VEC_EACH(row, &written->log2) {
		uint64_t middle = row->value + row->value / 2, lower = 0;

		if (in_row(written->p50, row->value) && up_to_p99 > seen)
			lower = up_to_p99 - seen < row->count ? up_to_p99 - seen : row->count;
		if (in_row(written->p99, row->value))
			middle = written->p99;
		if (!hist_append_bin(hist, written->p50, lower) ||
		    !hist_append_bin(hist, middle, row->count - lower))
			return false;
		seen += row->count;
	}
	hist_sort_bins(hist);
	return true;
}

bool hist_is_consistent(const struct cbt_hist *hist)
{
	uint64_t total = 0;

	VEC_EACH(bin, &hist->bins) {
		if (!bin->count || bin->count > hist->count - total || bin->value >= 2 * TIME_MAX ||
		    (bin != hist->bins.items && bin->value <= bin[-1].value))
			return false;
		total += bin->count;
	}
	return total == hist->count && hist->min <= hist->max;
}

bool parse_started_at(struct cbt_snapshot *snapshot, const char *text)
{
	struct tm parts = { 0 }, zone = { 0 };
	int64_t fraction = 0, seconds;

	text = strptime(text, "%Y-%m-%d", &parts);
	text = text && *text ? strptime(text + 1, "%H:%M:%S", &parts) : NULL;
	if (!text)
		return false;
	if (*text == '.')
		for (int64_t unit = 100000000; isdigit((unsigned char)*++text); unit /= 10)
			fraction += (*text - '0') * unit;
	text = strptime(text, "%z", &zone);
	seconds = timegm(&parts) - zone.tm_gmtoff;
	if (!text || *text || labs(zone.tm_gmtoff) >= 24 * 3600L || seconds < 0 ||
	    seconds >= (int64_t)(FIGURE_MAX / 1000000000))
		return false;
	snapshot->started_at = seconds * 1000000000 + fraction;
	snapshot->utc_offset_seconds = (int)zone.tm_gmtoff;
	return true;
}
