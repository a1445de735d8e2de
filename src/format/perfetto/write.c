/* Chrome trace events: a timeline of the recorded calls, for Perfetto and its kin. */
#include "format/perfetto/write.h"

#include "diagnose/explain.h"
#include "format/decimal.h"
#include "format/json/emit.h"
#include "format/perfetto/glitches.h"
#include "model/graph_words.h"

#include <string.h>
#include <sys/param.h>

struct writer {
	const struct cbt_snapshot *snapshot;
	struct verdict verdict;
	struct emitter json;
	int64_t origin_ns; /* viewers drop what is before time 0 */
	int tracks, tid;
	struct table step_tids; /* by step: the track that its work was written to */
};

static void write_microseconds(struct emitter *json, const char *key, uint64_t ns)
{
	emit_item(json, key);
	emit_word(json, decimal_text(ns, 3).text);
}

/* Each event has a line of its own. */
static void open_event(struct writer *writer, const char *phase, const char *category,
		       int64_t at_ns)
{
	struct emitter *json = &writer->json;

	emit_item(json, NULL);
	emit_word(json, "\n");
	emit_open(json, '{', true);
	emit_text_item(json, "ph", phase);
	emit_text_item(json, "cat", category);
	write_microseconds(json, "ts", (uint64_t)at_ns - (uint64_t)writer->origin_ns);
}

static void open_arguments(struct emitter *json, int pid, int tid)
{
	emit_signed_item(json, "pid", pid);
	emit_signed_item(json, "tid", tid);
	emit_object_item(json, "args");
}

static void close_event(struct emitter *json)
{
	emit_close(json, '}');
	emit_close(json, '}');
}

static void open_metadata(struct writer *writer, const char *name, int pid)
{
	open_event(writer, "M", "__metadata", writer->origin_ns);
	emit_text_item(&writer->json, "name", name);
	open_arguments(&writer->json, pid, writer->tid);
}

static void begin_track(struct writer *writer, const struct slice *slice, bool new_process)
{
	static const char *const suffixes[TRACK_COUNT] = { ": explained", "", ": kept from work" };
	const struct process_info *traced = snapshot_process(writer->snapshot, slice->pid);
	const char *process = (traced ? traced->name : NULL) ?: slice->comm ?: "process";
	bool is_thread = slice->track == TRACK_THREAD && !slice->lane;
	struct emitter *json = &writer->json;

	if (!traced && slice->pid == writer->snapshot->pid && writer->snapshot->comm)
		process = writer->snapshot->comm;
	/* The format has one track a thread, so the others get spare ids. */
	writer->tid = is_thread ? slice->tid : FIRST_SPARE_ID + writer->tracks;
	if (new_process) {
		open_metadata(writer, "process_name", slice->pid);
		emit_text_item(
			json, "name",
			slice->glitch
				? graph_label(&writer->snapshot->graphs.items[slice->glitch->graph])
					  .text
				: process);
		close_event(json);
	}
	open_metadata(writer, "thread_name", slice->pid);
	if (slice->glitch)
		emit_format_item(json, "name", "%s%s", slice->comm ?: "cycle",
				 slice->track == TRACK_USUAL ? ": usual" : "");
	else
		emit_format_item(json, "name", "%s (%d)%s", slice->comm ? slice->comm : "thread",
				 slice->tid, suffixes[slice->track]);
	close_event(json);
	open_metadata(writer, "thread_sort_index", slice->pid);
	emit_signed_item(json, "sort_index", writer->tracks++);
	close_event(json);
}

static void write_stack(struct emitter *json, const struct stack *stack)
{
	emit_array_item(json, "stack");
	for (size_t i = 0; i < stack->count; i++)
		emit_text_item(json, NULL, frame_text_with_source(&stack->frames[i]).text);
	emit_close(json, ']');
}

static void write_arguments(struct writer *writer, const struct slice *slice)
{
	const struct call *call = slice->call;
	struct emitter *json = &writer->json;

	if (slice->glitch) {
		glitch_write_arguments(json, writer->snapshot, &writer->verdict, slice);
	} else if (call && slice->track == TRACK_VERDICT) {
		emit_text_item(json, "what", call_headline(writer->snapshot, call).text);
		emit_text_item(json, "why", call_explanation(writer->snapshot, call).text);
		emit_text_item(json, "cause", cause_names[call->cause]);
		emit_text_item(json, "breakdown", call_breakdown(call).text);
		write_microseconds(json, "deadline_us", call->deadline_ns);
	} else if (call) {
		if (call->culprit.policy)
			emit_text_item(json, "policy", call->culprit.policy);
		emit_signed_item(json, "priority", call->culprit.priority);
		emit_bool_item(json, "priority_inversion", call->priority_inversion);
	}
	if (slice->stack)
		write_stack(json, slice->stack);
}

static void write_slice_name(struct writer *writer, const struct slice *slice)
{
	struct emitter *json = &writer->json;
	struct long_text callback = node_own_name(slice->node);
	const char *name = slice->node && (slice->node->instance || slice->track == TRACK_VERDICT)
				   ? callback.text
				   : slice->name;

	if (!name)
		emit_text_item(json, "name", slice->category);
	else if (slice->glitch && (!slice->step || slice->step != glitch_culprit(slice->glitch)))
		emit_text_item(json, "name", name);
	else if (slice->track == TRACK_THREAD)
		emit_format_item(json, "name", "%s%s", name,
				 strcmp(slice->category, "fault") ? "" : " fault");
	else if (slice->call)
		emit_format_item(json, "name", "%s: %s (%s)", slice->category, name, slice->name);
	else
		emit_format_item(json, "name", "%s: %s", slice->category, name);
}

static void note_track(struct writer *writer, const struct glitch_step *step)
{
	int *tid = table_get(&writer->step_tids, &step, sizeof(step), sizeof(*tid));

	writer->json.out_of_memory |= !tid;
	if (tid)
		*tid = writer->tid;
}

static void write_slices(struct writer *writer, const struct slices *slices)
{
	const struct slice *previous = NULL;

	VEC_EACH(slice, &slices->list) {
		if (!previous || !slices_share_track(previous, slice))
			begin_track(writer, slice, !previous || previous->pid != slice->pid);
		open_event(writer, "X", slice->category, slice->start_ns);
		write_microseconds(&writer->json, "dur", slice->duration_ns);
		write_slice_name(writer, slice);
		open_arguments(&writer->json, slice->pid, writer->tid);
		write_arguments(writer, slice);
		close_event(&writer->json);
		if (slice->step)
			note_track(writer, slice->step);
		previous = slice;
	}
}

/* A viewer ties it to the slice around it, so it is moved into the work of STEP. */
static void write_flow_end(struct writer *writer, const char *phase, uint64_t id,
			   const struct glitch *glitch, const struct glitch_step *step,
			   int64_t at_ns)
{
	const int *tid = table_find(&writer->step_tids, &step, sizeof(step));
	int64_t began = step->start_ns + (int64_t)step->wait_ns;

	if (!tid)
		return;
	open_event(writer, phase, "wake-up", MAX(began, MIN(at_ns, step_end(step) - 1)));
	emit_text_item(&writer->json, "name", "wake-up");
	emit_unsigned_item(&writer->json, "id", id);
	if (*phase == 'f')
		emit_text_item(&writer->json, "bp", "e");
	open_arguments(&writer->json, FIRST_SPARE_ID + glitch->graph, *tid);
	close_event(&writer->json);
}

static void write_wake_ups(struct writer *writer)
{
	uint64_t id = 0;

	VEC_EACH(glitch, &writer->snapshot->glitches)
		VEC_EACH(step, &glitch->path) {
			if (step->woken_by == NO_STEP)
				continue;
			write_flow_end(writer, "s", ++id, glitch,
				       &glitch->path.items[step->woken_by], step->start_ns);
			write_flow_end(writer, "f", id, glitch, step, step->start_ns);
		}
}

static void write_mark(struct writer *writer, const struct mark *mark)
{
	struct thread_info thread = traced_thread(writer->snapshot, mark->tid);
	struct emitter *json = &writer->json;

	open_event(writer, "I", "mark", mark->at_ns);
	emit_text_item(json, "s", mark->tid ? "t" : "p");
	emit_text_item(json, "name", mark->text ? mark->text : "mark");
	open_arguments(json, thread.pid, mark->tid ? mark->tid : thread.pid);
	close_event(json);
}

static void write_document(struct writer *writer, const struct slices *slices)
{
	struct emitter *json = &writer->json;

	emit_open(json, '{', true);
	emit_array_item(json, "traceEvents");
	write_slices(writer, slices);
	write_wake_ups(writer);
	VEC_EACH(mark, &writer->snapshot->marks)
		write_mark(writer, mark);
	emit_word(json, "\n");
	emit_close(json, ']');
	emit_text_item(json, "displayTimeUnit", "ms");
	emit_object_item(json, "otherData");
	emit_signed_item(json, "origin_ns", writer->origin_ns);
	emit_unsigned_item(json, "lost", snapshot_lost(writer->snapshot));
	emit_close(json, '}');
	emit_close(json, '}');
	emit_word(json, "\n");
}

int perfetto_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		   FILE *out, struct cbt_error *error)
{
	struct writer writer = { .snapshot = snapshot, .json = { .out = out, .compact = true } };
	struct slices slices;
	bool ok = slices_build(&slices, snapshot) && verdict_build(&writer.verdict, snapshot);

	(void)options;
	VEC_EACH(slice, &slices.list)
		if (slice->start_ns < writer.origin_ns)
			writer.origin_ns = slice->start_ns;
	VEC_EACH(mark, &snapshot->marks)
		if (mark->at_ns < writer.origin_ns)
			writer.origin_ns = mark->at_ns;
	flockfile(out);
	write_document(&writer, &slices);
	funlockfile(out);
	VEC_FREE(&slices.list);
	table_free(&writer.step_tids);
	verdict_free(&writer.verdict);
	return ok && !writer.json.out_of_memory ? 0 : fail_memory(error);
}
