#include "format/web/data.h"

#include "format/text/distortion.h"
#include "format/text/verdict.h"
#include "format/web/web.h"
#include "model/totals.h"

#define MAX_CALLS 200
#define MAX_FRAMES 128

json_t *data_append(json_t *list, json_t *item)
{
	if (!json_array_append_new(list, item))
		return list;
	json_decref(list);
	return NULL;
}

json_t *data_stack(const struct stack *stack)
{
	json_t *frames = stack ? json_array() : json_null();

	if (!stack)
		return frames;
	for (size_t i = 0; i < stack->count && i < MAX_FRAMES; i++)
		frames = data_append(frames,
				     json_string(frame_text_with_source(&stack->frames[i]).text));
	if (stack->truncated || stack->count > MAX_FRAMES)
		frames = data_append(frames, json_string("[truncated]"));
	return frames;
}

static json_t *thread_json(const struct thread_info *thread)
{
	return json_pack("{si si ss? ss? si ss? si}", "pid", thread->pid, "tid", thread->tid,
			 "comm", thread->comm, "policy", thread->policy, "priority",
			 thread->priority, "affinity", thread->affinity, "node", thread->node);
}

static json_t *call_json(const struct cbt_snapshot *snapshot, const struct call *call)
{
	json_t *breakdown = json_array(), *spans = json_array(), *hot_spots = json_array();

	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (call->breakdown[cause])
			breakdown = data_append(breakdown,
						json_pack("[so]", cause_names[cause],
							  data_number(call->breakdown[cause])));
	VEC_EACH(span, &call->spans)
		spans = data_append(spans,
				    json_pack("{ss sI so ss?}", "kind", span_kind_names[span->kind],
					      "start", (json_int_t)span->start_ns, "duration",
					      data_number(span->duration_ns), "name", span->name));
	VEC_EACH(spot, &call->hot_spots)
		hot_spots = data_append(hot_spots,
					json_pack("{so sf so}", "count", data_number(spot->count),
						  "usualShare", spot->usual_share, "stack",
						  data_stack(spot->stack)));
	return json_pack(
		"{si si si sI so so ss so ss ss ss ss? sI so so so so sb so so sb}", "node",
		call->node, "tid", call->tid, "cpu", call->cpu, "start", (json_int_t)call->start_ns,
		"duration", data_number(call->duration_ns), "deadline",
		data_number(call->deadline_ns), "cause", cause_names[call->cause], "breakdown",
		breakdown, "headline", call_headline(snapshot, call).text, "explanation",
		call_explanation(snapshot, call).text, "advice", call_advice(snapshot, call),
		"detail", call->detail, "episodeStart", (json_int_t)call->episode_start_ns,
		"episode", data_number(call->episode_ns), "stack", data_stack(call->stack),
		"culprit", call->has_culprit ? thread_json(&call->culprit) : json_null(),
		"culpritStack", data_stack(call->culprit_stack), "inversion",
		call->priority_inversion, "hotSpots", hot_spots, "spans", spans, "spansCut",
		call->spans_cut);
}

static json_t *calls_json(const struct cbt_snapshot *snapshot, const struct call *calls,
			  size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count && i < MAX_CALLS; i++)
		list = data_append(list, call_json(snapshot, &calls[i]));
	return list;
}

static json_t *events_json(const struct cbt_snapshot *snapshot)
{
	json_t *open = json_array(), *marks = json_array();

	VEC_EACH(call, &snapshot->open_calls)
		open = data_append(open, json_pack("{si si so ss? so}", "node", call->node, "tid",
						   call->tid, "age", data_number(call->age_ns),
						   "waitingIn", call->waiting_in, "stack",
						   data_stack(call->stack)));
	VEC_EACH(mark, &snapshot->marks)
		marks = data_append(marks, json_pack("{sI ss?}", "at", (json_int_t)mark->at_ns,
						     "text", mark->text));
	return json_pack(
		"{so so so so so}", "late",
		calls_json(snapshot, snapshot->late_calls.items, snapshot->late_calls.count),
		"slowest",
		calls_json(snapshot, snapshot->slowest_calls.items, snapshot->slowest_calls.count),
		"open", open, "marks", marks, "markCount", data_number(snapshot->mark_count));
}

static json_t *pairs_json(const struct named_value *pairs, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		list = data_append(list, json_pack("[s? s?]", pairs[i].name, pairs[i].value));
	return list;
}

static json_t *settings_json(const struct cbt_snapshot *snapshot)
{
	json_t *threads = json_array(), *modules = json_array(), *stages = json_array();

	VEC_EACH(thread, &snapshot->threads)
		threads = data_append(threads, thread_json(thread));
	VEC_EACH(module, &snapshot->modules)
		modules = data_append(modules, json_pack("[s? s? s?]", module->name,
							 module->build_id, module->path));
	VEC_EACH(stage, &snapshot->stages)
		stages = data_append(
			stages,
			json_pack("{ss? si so}", "command", stage->command, "status", stage->status,
				  "values", pairs_json(stage->values.items, stage->values.count)));
	return json_pack("{so so so so}", "machine",
			 pairs_json(snapshot->machine.items, snapshot->machine.count), "threads",
			 threads, "modules", modules, "stages", stages);
}

static json_t *warnings_json(const struct cbt_snapshot *snapshot)
{
	struct long_text sentences[DISTORTION_MAX_SENTENCES];
	size_t count = distortion_sentences(snapshot, sentences);
	json_t *warnings = json_array();

	VEC_EACH(warning, &snapshot->warnings)
		if (*warning)
			warnings = data_append(warnings, json_string(*warning));
	for (size_t i = 0; i < count; i++)
		warnings = data_append(warnings, json_string(sentences[i].text));
	return warnings;
}

static json_t *run_json(const struct cbt_snapshot *snapshot)
{
	json_t *audit = json_array(), *losses = json_array();
	uint64_t samples = 0;

	for (int kind = 0; kind < FINDING_KINDS; kind++)
		if (snapshot->audit & 1U << kind)
			audit = data_append(audit, json_string(audit_names[kind]));
	VEC_EACH(loss, &snapshot->losses)
		losses = data_append(losses,
				     json_pack("[s? o s?]", loss->reason, data_number(loss->count),
					       loss_meaning(loss->reason)));
	VEC_EACH(sample, &snapshot->samples)
		samples += sample->count;
	return json_pack(
		"{sb sb si sb sI si so so so so so so}", "traced", snapshot->origin == ORIGIN_TRACE,
		"folded", snapshot->origin == ORIGIN_FOLDED, "pid", snapshot->pid, "exited",
		snapshot->target_exited, "startedMs", (json_int_t)(snapshot->started_at / 1000000),
		"utcOffset", snapshot->utc_offset_seconds, "elapsed",
		data_number(snapshot->elapsed_ns), "audit", audit, "losses", losses, "warnings",
		warnings_json(snapshot), "samples", data_number(samples), "sampledStacks",
		data_number(snapshot->samples.count));
}

/* In JSON a '<' can only be in a string, and without one no name can end the <script>. */
static int write_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return 0;
}

bool page_data_write(const struct cbt_snapshot *snapshot, FILE *out)
{
	json_t *data =
		json_pack("{so so so so so}", "run", run_json(snapshot), "nodes",
			  data_nodes(snapshot), "findings", data_findings(snapshot), "events",
			  events_json(snapshot), "settings", settings_json(snapshot));
	bool ok = data && !json_dump_callback(data, write_escaped, out, JSON_COMPACT);

	json_decref(data);
	return ok;
}
