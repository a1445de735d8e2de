#include "collect/accumulator.h"

#include <string.h>

#define MOST_CUT_SHORT 1024

static void *checked(struct accumulator *accumulator, void *memory)
{
	accumulator->out_of_memory |= !memory;
	return memory;
}

struct accumulator *accumulator_new(size_t keep_late, struct moment now)
{
	struct accumulator *accumulator = calloc(1, sizeof(*accumulator));

	if (accumulator) {
		accumulator->began = now;
		accumulator->keep_late = keep_late;
	}
	return accumulator;
}

uint64_t accumulator_elapsed(const struct accumulator *accumulator, uint64_t now)
{
	return accumulator->elapsed_ns +
	       (accumulator->running_since ? now - accumulator->running_since : 0);
}

void accumulator_set_running(struct accumulator *accumulator, bool running, struct moment now)
{
	accumulator->elapsed_ns = accumulator_elapsed(accumulator, now.monotonic);
	if (running && !accumulator->elapsed_ns)
		accumulator->began = now;
	accumulator->running_since = running ? now.monotonic : 0;
}

static void free_totals(struct table *totals)
{
	TABLE_EACH(struct total, total, totals)
		hist_free(&total->duration);
	table_free(totals);
}

void accumulator_free(struct accumulator *accumulator)
{
	if (!accumulator)
		return;
	for (size_t i = 0; i < MAX_NODES; i++) {
		struct node_totals *node = accumulator->nodes[i];

		if (!node)
			continue;
		node_free(&node->counts);
		free_totals(&node->keys);
		free_totals(&node->clients);
		VEC_FREE(&node->loads);
		free(node);
	}
	for (size_t i = 0; i < MOST_MARKS; i++)
		free(accumulator->marks[i].text);
	free_totals(&accumulator->totals);
	activity_free(&accumulator->activity);
	VEC_FREE(&accumulator->late);
	VEC_FREE(&accumulator->slow);
	VEC_FREE(&accumulator->stretches);
	VEC_FREE(&accumulator->frame_counts);
	VEC_FREE(&accumulator->incidents);
	VEC_FREE(&accumulator->cut_short);
	free(accumulator);
}

struct node_totals *accumulator_node(struct accumulator *accumulator, uint32_t node)
{
	if (!accumulator->nodes[node])
		accumulator->nodes[node] = calloc(1, sizeof(struct node_totals));
	return checked(accumulator, accumulator->nodes[node]);
}

void accumulator_add_counts(struct accumulator *accumulator, uint32_t node,
			    const struct node *counts)
{
	struct node_totals *into = accumulator_node(accumulator, node);

	accumulator->out_of_memory |= !into || !node_add_counts(&into->counts, counts);
}

static void add_to_series(struct accumulator *accumulator, struct node_totals *node, uint64_t at,
			  const struct series_bin *calls)
{
	uint64_t began = accumulator->began.monotonic;

	if (!node->counts.series.bin_ns)
		node->counts.series.bin_ns = SERIES_BIN_NS;
	accumulator->out_of_memory |=
		!series_add(&node->counts.series, at > began ? at - began : 0, calls);
}

void accumulator_add_series(struct accumulator *accumulator, uint32_t node,
			    const struct series_bin *calls, uint64_t now)
{
	struct node_totals *into = accumulator_node(accumulator, node);

	if (into)
		add_to_series(accumulator, into, now - SERIES_BIN_NS / 2, calls);
}

/* Joins it with its like, so that threads can come and go for ever. */
static void retire_load(struct node_totals *node, struct stream_load *load)
{
	VEC_EACH(other, &node->loads) {
		if (other->stream == NONE && other->is_declared == load->is_declared &&
		    period_is_near(load->calls.period_ns, other->calls.period_ns)) {
			period_group_add(&other->calls, &load->calls);
			*load = node->loads.items[--node->loads.count];
			return;
		}
	}
	load->stream = NONE;
}

void accumulator_add_load(struct accumulator *accumulator, uint32_t node,
			  const struct stream_load *load, bool stream_ended)
{
	struct node_totals *into =
		load->calls.count ? accumulator_node(accumulator, node) : accumulator->nodes[node];
	struct stream_load *own = NULL;

	if (!into)
		return;
	VEC_EACH(known, &into->loads)
		if (known->stream == load->stream)
			own = known;
	if (!own && load->calls.count)
		own = checked(accumulator, VEC_ADD(&into->loads));
	if (!own)
		return;
	period_group_add(&own->calls, &load->calls);
	own->stream = load->stream;
	own->calls.period_ns = load->calls.period_ns;
	own->deadline_ns = load->deadline_ns;
	own->is_declared = load->is_declared;
	if (stream_ended)
		retire_load(into, own);
}

static void add_to(struct accumulator *accumulator, struct table *totals,
		   const struct tally_key *key, const struct total *from)
{
	struct total *into =
		checked(accumulator, table_get(totals, key, sizeof(*key), sizeof(*into)));

	if (!into)
		return;
	into->count += from->count;
	into->blocked += from->blocked;
	into->errors += from->errors;
	into->blocked_ns += from->blocked_ns;
	into->bytes += from->bytes;
	if (!into->first_at || from->first_at < into->first_at)
		into->first_at = from->first_at;
	into->closed |= from->closed;
	accumulator->out_of_memory |= !hist_merge(&into->duration, &from->duration);
}

/* A client that has gone makes room for one that is here. */
static bool retire_a_row(struct accumulator *accumulator, struct table *rows,
			 const struct tally_key *other)
{
	TABLE_EACH(struct total, row, rows) {
		if (row->closed && ((const struct tally_key *)table_key(row))->what != NONE) {
			struct total gone = *row;

			table_remove(rows, row);
			add_to(accumulator, rows, other, &gone);
			hist_free(&gone.duration);
			return true;
		}
	}
	return false;
}

static void add_row(struct accumulator *accumulator, struct table *rows,
		    const struct tally_key *key, const struct total *from)
{
	const struct tally_key other = { .type = key->type, .node = key->node, .what = NONE };
	bool fits = rows->count < MOST_ROWS || table_find(rows, key, sizeof(*key)) ||
		    retire_a_row(accumulator, rows, &other);

	add_to(accumulator, rows, fits ? key : &other, from);
}

void accumulator_add_total(struct accumulator *accumulator, const struct tally_key *key,
			   const struct total *total)
{
	struct node_totals *node = accumulator_node(accumulator, key->node);
	struct tally_key kept = *key;

	if (!node)
		return;
	if (key->type == TALLY_KEY || key->type == TALLY_CLIENT) {
		add_row(accumulator, key->type == TALLY_KEY ? &node->keys : &node->clients, key,
			total);
		return;
	}
	if (accumulator->totals.count >= MOST_TOTALS &&
	    !table_find(&accumulator->totals, key, sizeof(*key)))
		kept.stack = 0;
	if (!kept.stack && key->type < TALLY_LEAF)
		accumulator->lost[LOST_STACKS] += total->count;
	add_to(accumulator, &accumulator->totals, &kept, total);
}

static uint64_t length_of(const struct call_record *call)
{
	return call->kind == CALL_GAP ? call->timing.gap_ns : call->timing.ns;
}

static uint64_t end_of(const struct call_record *call)
{
	return call->timing.start + call->timing.ns;
}

/* The mildest of whichever are more, late calls or gaps, so that neither crowds the other out. */
static struct kept_call *call_to_drop(call_list *calls)
{
	struct kept_call *mildest[2] = { 0 };
	size_t counts[2] = { 0 };

	VEC_EACH(kept, calls) {
		bool gap = kept->record.kind == CALL_GAP;

		if (!counts[gap]++ || length_of(&kept->record) <= length_of(&mildest[gap]->record))
			mildest[gap] = kept;
	}
	return mildest[counts[true] >= counts[false]];
}

void accumulator_add_call(struct accumulator *accumulator, const struct kept_call *kept)
{
	const struct call_record *call = &kept->record;
	call_list *calls = call->kind == CALL_SLOW	? &accumulator->slow
			   : call->kind == CALL_STRETCH ? &accumulator->stretches
							: &accumulator->late;
	struct kept_call *added, *dropped;

	if (end_of(call) < accumulator->began.monotonic)
		return;
	added = checked(accumulator, VEC_ADD(calls));
	if (!added)
		return;
	*added = *kept;
	if (calls->count <= (calls == &accumulator->late ? accumulator->keep_late : SLOWEST_CALLS))
		return;
	dropped = call_to_drop(calls);
	calls->count--;
	if (dropped && dropped != added)
		*dropped = *added;
}

void accumulator_add_cut_short(struct accumulator *accumulator, const struct open_call_record *call)
{
	accumulator_add_counts(accumulator, call->node, &(struct node){ .in_flight = 1 });
	if (accumulator->cut_short.count < MOST_CUT_SHORT)
		accumulator->out_of_memory |= !VEC_APPEND(&accumulator->cut_short, call, 1);
}

void accumulator_add_frames(struct accumulator *accumulator, const struct frame_count *count)
{
	VEC_EACH(sum, &accumulator->frame_counts) {
		if (sum->pid != count->pid || sum->counter != count->counter ||
		    strcmp(sum->name, count->name) != 0)
			continue;
		sum->ns += count->ns;
		sum->frames += count->frames;
		sum->lost += count->lost;
		sum->errors += count->errors;
		sum->first_error_at = sum->first_error_at ?: count->first_error_at;
		sum->frame_ns = count->frame_ns;
		sum->first_lost_at = sum->first_lost_at ?: count->first_lost_at;
		return;
	}
	accumulator->out_of_memory |= !VEC_APPEND(&accumulator->frame_counts, count, 1);
}

void accumulator_add_mark(struct accumulator *accumulator, uint64_t at, int tid, const char *text)
{
	struct kept_mark *mark = &accumulator->marks[accumulator->marks_kept++ % MOST_MARKS];

	free(mark->text);
	*mark = (struct kept_mark){ at, tid, checked(accumulator, strdup(text)) };
}

void accumulator_judge_again(struct accumulator *accumulator, uint32_t node, uint32_t tid,
			     uint64_t deadline)
{
	struct node_totals *counted = accumulator_node(accumulator, node);

	VEC_EACH(kept, &accumulator->slow) {
		struct call_record *call = &kept->record;

		if (!counted || call->node != node || (tid && call->self.tid != tid) ||
		    call->timing.deadline)
			continue;
		call->timing.deadline = deadline;
		if (call->timing.ns <= deadline)
			continue;
		call->kind = CALL_LATE;
		add_to_series(accumulator, counted, end_of(call),
			      &(struct series_bin){ .late = 1 });
		counted->counts.late++;
		counted->counts.excused.late += call->timing.ns - deadline <= call->timing.tracer;
		counted->counts.late_by_cause[call->timing.cause]++;
		accumulator_add_call(accumulator, kept);
	}
	VEC_KEEP(kept, &accumulator->slow, kept->record.kind == CALL_SLOW);
}

static void copy_totals(struct accumulator *copy, struct table *into, const struct table *from)
{
	TABLE_EACH(const struct total, total, from)
		add_to(copy, into, table_key(total), total);
}

static void copy_node(struct accumulator *copy, uint32_t id, const struct node_totals *from)
{
	struct node_totals *node = accumulator_node(copy, id);

	if (!node)
		return;
	node->counts.series.bin_ns = from->counts.series.bin_ns;
	copy->out_of_memory |=
		!node_add_counts(&node->counts, &from->counts) ||
		!VEC_APPEND_ALL(&node->counts.series.bins, &from->counts.series.bins) ||
		!VEC_APPEND_ALL(&node->loads, &from->loads);
	copy_totals(copy, &node->keys, &from->keys);
	copy_totals(copy, &node->clients, &from->clients);
}

struct accumulator *accumulator_copy(const struct accumulator *from)
{
	struct accumulator *copy = accumulator_new(from->keep_late, from->began);

	if (!copy)
		return NULL;
	copy->running_since = from->running_since;
	copy->elapsed_ns = from->elapsed_ns;
	copy->out_of_memory = from->out_of_memory || !VEC_APPEND_ALL(&copy->late, &from->late) ||
			      !VEC_APPEND_ALL(&copy->slow, &from->slow) ||
			      !VEC_APPEND_ALL(&copy->stretches, &from->stretches) ||
			      !VEC_APPEND_ALL(&copy->frame_counts, &from->frame_counts) ||
			      !activity_copy(&copy->activity, &from->activity) ||
			      !VEC_APPEND_ALL(&copy->incidents, &from->incidents) ||
			      !VEC_APPEND_ALL(&copy->cut_short, &from->cut_short);
	for (uint32_t id = 0; id < MAX_NODES; id++)
		if (from->nodes[id])
			copy_node(copy, id, from->nodes[id]);
	copy_totals(copy, &copy->totals, &from->totals);
	for (const struct kept_mark *mark = from->marks; mark < from->marks + MOST_MARKS; mark++)
		if (mark->text)
			accumulator_add_mark(copy, mark->at, mark->tid, mark->text);
	copy->marks_kept = from->marks_kept;
	copy->mark_count = from->mark_count;
	copy->longest_stack_ns = from->longest_stack_ns;
	memcpy(copy->lost, from->lost, sizeof(copy->lost));
	return copy;
}
