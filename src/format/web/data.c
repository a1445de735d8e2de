#include "format/web/data.h"

#include "diagnose/chain/links.h"
#include "diagnose/distortion.h"
#include "diagnose/explain.h"
#include "diagnose/verdict.h"
#include "format/web/data_findings.h"
#include "format/web/data_graphs.h"
#include "format/web/data_nodes.h"
#include "format/web/data_pipelines.h"
#include "model/totals.h"
#include "model/words.h"

#define MAX_FRAMES 128

void data_stack(struct emitter *json, const char *key, const struct stack *stack)
{
	if (!stack) {
		emit_null_item(json, key);
		return;
	}
	emit_array_item(json, key);
	for (size_t i = 0; i < stack->count && i < MAX_FRAMES; i++)
		emit_text_item(json, NULL, frame_text_with_source(&stack->frames[i]).text);
	if (stack->truncated || stack->count > MAX_FRAMES)
		emit_text_item(json, NULL, "[truncated]");
	emit_close(json, ']');
}

static void write_thread(struct emitter *json, const char *key, const struct thread_info *thread)
{
	emit_object_item(json, key);
	emit_signed_item(json, "pid", thread->pid);
	emit_signed_item(json, "tid", thread->tid);
	emit_text_item(json, "comm", thread->comm);
	emit_text_item(json, "policy", thread->policy);
	emit_bool_item(json, "realTime", has_real_time_policy(thread));
	emit_signed_item(json, "priority", thread->priority);
	emit_text_item(json, "affinity", thread->affinity);
	emit_signed_item(json, "node", thread->node);
	emit_close(json, '}');
}

static void write_breakdown(struct emitter *json, const struct call *call)
{
	emit_array_item(json, "breakdown");
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		if (!call->breakdown[cause])
			continue;
		emit_array_item(json, NULL);
		emit_text_item(json, NULL, cause_names[cause]);
		emit_unsigned_item(json, NULL, call->breakdown[cause]);
		emit_close(json, ']');
	}
	emit_close(json, ']');
}

static void write_hot_spots(struct emitter *json, const struct call *call)
{
	emit_array_item(json, "hotSpots");
	VEC_EACH(spot, &call->hot_spots) {
		emit_object_item(json, NULL);
		emit_unsigned_item(json, "count", spot->count);
		emit_real_item(json, "usualShare", spot->usual_share);
		data_stack(json, "stack", spot->stack);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

void data_chain(struct emitter *json, const struct cbt_snapshot *snapshot, const struct call *call)
{
	emit_array_item(json, "chain");
	for (size_t i = 0; i < call->chain.count; i++) {
		const struct wait_link *link = &call->chain.items[i];

		emit_object_item(json, NULL);
		emit_text_item(json, "sentence", link_sentence(snapshot, call, i).text);
		data_stack(json, "stack", link->stack == call->stack ? NULL : link->stack);
		data_stack(json, "kernelStack", link->kernel_stack);
		data_stack(json, "wakeStack",
			   link->wake_stack == call->culprit_stack ? NULL : link->wake_stack);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static void write_spans(struct emitter *json, const struct call *call)
{
	emit_array_item(json, "spans");
	VEC_EACH(span, &call->spans) {
		emit_object_item(json, NULL);
		emit_text_item(json, "kind", span_kind_names[span->kind]);
		emit_signed_item(json, "start", span->start_ns);
		emit_unsigned_item(json, "duration", span->duration_ns);
		emit_text_item(json, "name", span->name);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_bool_item(json, "spansCut", call->spans_cut);
}

static void write_call(struct emitter *json, const struct cbt_snapshot *snapshot,
		       const struct call *call, struct call_verdict verdict)
{
	emit_object_item(json, NULL);
	emit_signed_item(json, "node", call->node);
	emit_signed_item(json, "tid", call->tid);
	emit_signed_item(json, "cpu", call->cpu);
	emit_signed_item(json, "start", call->start_ns);
	emit_unsigned_item(json, "duration", call->duration_ns);
	emit_unsigned_item(json, "deadline", call->deadline_ns);
	emit_text_item(json, "cause", cause_names[call->cause]);
	write_breakdown(json, call);
	emit_text_item(json, "headline", call_headline(snapshot, call).text);
	emit_text_item(json, "explanation", call_explanation(snapshot, call).text);
	emit_text_item(json, "kind", verdict.kind);
	emit_text_item(json, "blame", verdict.blame);
	emit_text_item(json, "advice", verdict.advice);
	emit_text_item(json, "detail", call->detail);
	emit_signed_item(json, "episodeStart", call->episode_start_ns);
	emit_unsigned_item(json, "episode", call->episode_ns);
	data_stack(json, "stack", call->stack);
	if (call->has_culprit)
		write_thread(json, "culprit", &call->culprit);
	else
		emit_null_item(json, "culprit");
	data_stack(json, "culpritStack", call->culprit_stack);
	data_chain(json, snapshot, call);
	write_hot_spots(json, call);
	write_spans(json, call);
	emit_close(json, '}');
}

static void write_calls(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot,
			const struct call *calls, size_t count, const struct call_verdict *verdicts)
{
	emit_array_item(json, key);
	for (size_t i = 0; i < count && i < DATA_MAX_CALLS; i++)
		write_call(json, snapshot, &calls[i],
			   verdicts ? verdicts[i] : (struct call_verdict){ 0 });
	emit_close(json, ']');
}

static void write_events(struct emitter *json, const struct cbt_snapshot *snapshot,
			 const struct verdict *verdict)
{
	emit_object_item(json, "events");
	write_calls(json, "late", snapshot, snapshot->late_calls.items, snapshot->late_calls.count,
		    verdict->calls);
	write_calls(json, "slowest", snapshot, snapshot->slowest_calls.items,
		    snapshot->slowest_calls.count, NULL);
	emit_unsigned_item(json, "judgedCount", verdict->coverage.judged);
	emit_unsigned_item(json, "lateCount", verdict->coverage.late);
	emit_unsigned_item(json, "gapCount", verdict->coverage.gaps);
	emit_array_item(json, "open");
	VEC_EACH(call, &snapshot->open_calls) {
		emit_object_item(json, NULL);
		emit_signed_item(json, "node", call->node);
		emit_signed_item(json, "tid", call->tid);
		emit_unsigned_item(json, "age", call->age_ns);
		emit_text_item(json, "waitingIn", call->waiting_in);
		data_stack(json, "stack", call->stack);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_array_item(json, "marks");
	VEC_EACH(mark, &snapshot->marks) {
		emit_object_item(json, NULL);
		emit_signed_item(json, "at", mark->at_ns);
		emit_text_item(json, "text", mark->text);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_unsigned_item(json, "markCount", snapshot->mark_count);
	emit_close(json, '}');
}

static void write_pairs(struct emitter *json, const char *key, const struct named_value *pairs,
			size_t count)
{
	emit_array_item(json, key);
	for (size_t i = 0; i < count; i++) {
		emit_array_item(json, NULL);
		emit_text_item(json, NULL, pairs[i].name);
		emit_text_item(json, NULL, pairs[i].value);
		emit_close(json, ']');
	}
	emit_close(json, ']');
}

static void write_settings(struct emitter *json, const struct cbt_snapshot *snapshot)
{
	emit_object_item(json, "settings");
	write_pairs(json, "machine", snapshot->machine.items, snapshot->machine.count);
	emit_array_item(json, "threads");
	VEC_EACH(thread, &snapshot->threads)
		write_thread(json, NULL, thread);
	emit_close(json, ']');
	emit_array_item(json, "modules");
	VEC_EACH(module, &snapshot->modules) {
		emit_array_item(json, NULL);
		emit_text_item(json, NULL, module->name);
		emit_text_item(json, NULL, module->build_id);
		emit_text_item(json, NULL, module->path);
		emit_close(json, ']');
	}
	emit_close(json, ']');
	emit_array_item(json, "stages");
	VEC_EACH(stage, &snapshot->stages) {
		emit_object_item(json, NULL);
		emit_text_item(json, "command", stage->command);
		emit_signed_item(json, "status", stage->status);
		write_pairs(json, "values", stage->values.items, stage->values.count);
		emit_close(json, '}');
	}
	emit_close(json, ']');
	emit_close(json, '}');
}

static void write_losses(struct emitter *json, const struct cbt_snapshot *snapshot)
{
	emit_array_item(json, "losses");
	VEC_EACH(loss, &snapshot->losses) {
		emit_array_item(json, NULL);
		emit_text_item(json, NULL, loss->reason);
		emit_unsigned_item(json, NULL, loss->count);
		emit_text_item(json, NULL, loss_meaning(loss->reason));
		emit_close(json, ']');
	}
	emit_close(json, ']');
}

static void write_warnings(struct emitter *json, const struct cbt_snapshot *snapshot)
{
	struct long_text sentences[DISTORTION_MAX_SENTENCES];
	size_t count = distortion_sentences(snapshot, sentences);

	emit_array_item(json, "warnings");
	VEC_EACH(warning, &snapshot->warnings)
		if (*warning)
			emit_text_item(json, NULL, *warning);
	for (size_t i = 0; i < count; i++)
		emit_text_item(json, NULL, sentences[i].text);
	emit_close(json, ']');
}

static void write_run(struct emitter *json, const struct cbt_snapshot *snapshot)
{
	uint64_t samples = 0;

	VEC_EACH(sample, &snapshot->samples)
		samples += sample->count;
	emit_object_item(json, "run");
	emit_bool_item(json, "traced", snapshot->origin == ORIGIN_TRACE);
	emit_bool_item(json, "folded", snapshot->origin == ORIGIN_FOLDED);
	emit_signed_item(json, "pid", snapshot->pid);
	emit_bool_item(json, "exited", snapshot->target_exited);
	emit_signed_item(json, "startedMs", snapshot->started_at / 1000000);
	emit_signed_item(json, "utcOffset", snapshot->utc_offset_seconds);
	emit_unsigned_item(json, "elapsed", snapshot->elapsed_ns);
	emit_bool_item(json, "passive", snapshot->passive);
	emit_text_item(json, "audited", audits_text(snapshot->audit, " and ").text);
	emit_text_item(json, "unaudited", audits_text(AUDIT_ALL & ~snapshot->audit, " and ").text);
	emit_bool_item(json, "findingsLost", snapshot_spoiled(snapshot) & EVIDENCE_FINDINGS);
	write_losses(json, snapshot);
	write_warnings(json, snapshot);
	emit_unsigned_item(json, "samples", samples);
	emit_unsigned_item(json, "sampledStacks", snapshot->samples.count);
	emit_close(json, '}');
}

bool page_data_write(const struct cbt_snapshot *snapshot, FILE *out)
{
	struct emitter json = { .out = out, .compact = true, .in_script = true };
	struct verdict verdict = { 0 };
	bool ok = verdict_build(&verdict, snapshot);

	flockfile(out);
	emit_open(&json, '{', false);
	write_run(&json, snapshot);
	data_nodes(&json, "nodes", snapshot);
	ok &= data_findings(&json, "findings", snapshot);
	write_events(&json, snapshot, &verdict);
	data_graphs(&json, snapshot, &verdict);
	data_pipelines(&json, "pipelines", snapshot);
	write_settings(&json, snapshot);
	emit_close(&json, '}');
	funlockfile(out);
	verdict_free(&verdict);
	return ok && !json.out_of_memory;
}
