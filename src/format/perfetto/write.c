/* Chrome trace events: a timeline of the recorded calls, for Perfetto and its kin. */
#include "format/format.h"
#include "format/perfetto/slices.h"
#include "format/text/verdict.h"

#include <jansson.h>
#include <string.h>

/* The format has one track a thread, so the others get ids past any that Linux gives out. */
#define FIRST_SPARE_TID (1 << 22)

struct writer {
	const struct cbt_snapshot *snapshot;
	FILE *out;
	int64_t origin_ns; /* viewers drop what is before time 0 */
	int tracks, tid;
	bool any_event, out_of_memory;
};

static json_t *microseconds(uint64_t ns)
{
	return json_real((double)ns / 1e3);
}

static json_t *timestamp(const struct writer *writer, int64_t at_ns)
{
	return microseconds((uint64_t)at_ns - (uint64_t)writer->origin_ns);
}

static void write_json(struct writer *writer, json_t *value)
{
	if (value)
		json_dumpf(value, writer->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	else
		writer->out_of_memory = true;
	json_decref(value);
}

static void write_event(struct writer *writer, json_t *event)
{
	fputs(writer->any_event ? ",\n" : "\n", writer->out);
	writer->any_event = true;
	write_json(writer, event);
}

static void write_metadata(struct writer *writer, const char *name, int pid, json_t *arguments)
{
	write_event(writer,
		    json_pack("{ss ss ss si si si so}", "ph", "M", "cat", "__metadata", "name",
			      name, "ts", 0, "pid", pid, "tid", writer->tid, "args", arguments));
}

static json_t *track_name(const struct slice *slice)
{
	static const char *const suffixes[TRACK_COUNT] = { ": explained", "", ": kept from work" };

	return json_sprintf("%s (%d)%s", slice->comm ? slice->comm : "thread", slice->tid,
			    suffixes[slice->track]);
}

static void begin_track(struct writer *writer, const struct slice *slice, bool new_process)
{
	const char *process = slice->comm ? slice->comm : "process";
	bool is_thread = slice->track == TRACK_THREAD && !slice->lane;

	if (slice->pid == writer->snapshot->pid && writer->snapshot->comm)
		process = writer->snapshot->comm;
	writer->tid = is_thread ? slice->tid : FIRST_SPARE_TID + writer->tracks;
	if (new_process)
		write_metadata(writer, "process_name", slice->pid,
			       json_pack("{ss}", "name", process));
	write_metadata(writer, "thread_name", slice->pid,
		       json_pack("{so}", "name", track_name(slice)));
	write_metadata(writer, "thread_sort_index", slice->pid,
		       json_pack("{si}", "sort_index", writer->tracks++));
}

static json_t *stack_json(struct writer *writer, const struct stack *stack)
{
	json_t *frames = stack ? json_array() : NULL;

	for (size_t i = 0; stack && i < stack->count; i++)
		if (json_array_append_new(
			    frames, json_string(frame_text_with_source(&stack->frames[i]).text)))
			writer->out_of_memory = true;
	return frames;
}

static json_t *arguments_of(struct writer *writer, const struct slice *slice)
{
	const struct call *call = slice->call;
	json_t *stack = stack_json(writer, slice->stack);

	if (!call)
		return json_pack("{so*}", "stack", stack);
	if (slice->track != TRACK_VERDICT)
		return json_pack("{ss* si sb so*}", "policy", call->culprit.policy, "priority",
				 call->culprit.priority, "priority_inversion",
				 call->priority_inversion, "stack", stack);
	return json_pack("{ss ss ss ss so so*}", "what", call_headline(writer->snapshot, call).text,
			 "why", call_explanation(writer->snapshot, call).text, "cause",
			 cause_names[call->cause], "breakdown", call_breakdown(call).text,
			 "deadline_us", microseconds(call->deadline_ns), "stack", stack);
}

static json_t *slice_name(const struct writer *writer, const struct slice *slice)
{
	const char *name = slice->name;

	if (slice->track == TRACK_VERDICT && slice->call)
		name = writer->snapshot->nodes.items[slice->call->node].name;
	if (!name)
		return json_string(slice->category);
	if (slice->track == TRACK_THREAD)
		return json_sprintf("%s%s", name, strcmp(slice->category, "fault") ? "" : " fault");
	if (slice->call)
		return json_sprintf("%s: %s (%s)", slice->category, name, slice->name);
	return json_sprintf("%s: %s", slice->category, name);
}

static void write_slices(struct writer *writer, const struct slices *slices)
{
	const struct slice *previous = NULL;

	VEC_EACH(slice, &slices->list) {
		if (!previous || !slices_share_track(previous, slice))
			begin_track(writer, slice, !previous || previous->pid != slice->pid);
		write_event(writer,
			    json_pack("{ss ss so so so si si so}", "ph", "X", "cat",
				      slice->category, "name", slice_name(writer, slice), "ts",
				      timestamp(writer, slice->start_ns), "dur",
				      microseconds(slice->duration_ns), "pid", slice->pid, "tid",
				      writer->tid, "args", arguments_of(writer, slice)));
		previous = slice;
	}
}

static void write_mark(struct writer *writer, const struct mark *mark)
{
	struct thread_info thread = traced_thread(writer->snapshot, mark->tid);

	write_event(writer,
		    json_pack("{ss ss ss ss so si si s{}}", "ph", "I", "s", mark->tid ? "t" : "p",
			      "cat", "mark", "name", mark->text ? mark->text : "mark", "ts",
			      timestamp(writer, mark->at_ns), "pid", thread.pid, "tid",
			      mark->tid ? mark->tid : thread.pid, "args"));
}

int perfetto_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		   FILE *out, struct cbt_error *error)
{
	struct writer writer = { .snapshot = snapshot, .out = out };
	struct slices slices;

	(void)options;
	writer.out_of_memory = !slices_build(&slices, snapshot);
	VEC_EACH(slice, &slices.list)
		if (slice->start_ns < writer.origin_ns)
			writer.origin_ns = slice->start_ns;
	VEC_EACH(mark, &snapshot->marks)
		if (mark->at_ns < writer.origin_ns)
			writer.origin_ns = mark->at_ns;
	fputs("{\"traceEvents\":[", out);
	write_slices(&writer, &slices);
	VEC_EACH(mark, &snapshot->marks)
		write_mark(&writer, mark);
	fputs("\n],\"displayTimeUnit\":\"ms\",\"otherData\":", out);
	write_json(&writer, json_pack("{sI sI}", "origin_ns", (json_int_t)writer.origin_ns, "lost",
				      (json_int_t)snapshot_lost(snapshot)));
	fputs("}\n", out);
	VEC_FREE(&slices.list);
	return writer.out_of_memory ? fail_memory(error) : 0;
}
