#include "collect/event_text.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/naming.h"
#include "model/graph_words.h"

#include <stdio.h>

static void write_finding(struct namer *namer, const struct finding_event *event, FILE *out)
{
	const struct finding_record *record = &event->record;
	const struct stack *stack = name_stack(namer, event->stack);
	const char *node = snapshot_text(namer->snapshot, event->node_name);
	struct finding finding = { 0 };

	name_finding(namer, &record->key, &event->site, &finding);
	if (namer->snapshot->out_of_memory)
		return;
	fprintf(out, "%.6f s: %s%s",
		(double)(int64_t)(record->header.at - event->run_began_at) / (double)SECOND,
		finding_text(&finding).text, finding.kind == FINDING_FAULT ? " page fault" : "");
	if (record->ns)
		fprintf(out, " took %s", text_time(record->ns).text);
	fprintf(out, " %s %s", record->key.between ? "after" : "in", node);
	if (*event->instance)
		fprintf(out, " [%s]", snapshot_text(namer->snapshot, event->instance) ?: "");
	fprintf(out, " (tid %u)", record->header.tid);
	for (size_t i = 0; stack && i < stack->count; i++)
		fprintf(out, "\n              %s", frame_text_with_source(&stack->frames[i]).text);
}

static void write_glitch(struct namer *namer, const struct glitch_event *event, struct moment now,
			 FILE *out)
{
	struct cbt_snapshot *snapshot = namer->snapshot;
	struct graph graph = { event->server, .name = snapshot_text(snapshot, event->graph) };
	struct glitch_step step = event->step.step;
	struct glitch glitch = event->glitch;
	const struct stack *stack = event->stack ? name_stack(namer, event->stack) : NULL;
	const char *holder = snapshot_text(snapshot, event->holder);

	step.name = snapshot_text(snapshot, event->step.name);
	if (snapshot->out_of_memory)
		return;
	glitch.path.items = &step;
	glitch.culprit = event->step.member ? 0 : NO_STEP;
	snapshot_set_start(snapshot, now.realtime);
	fprintf(out, "%s%s", time_of_day(snapshot, glitch.at_ns - (int64_t)now.monotonic).text,
		glitch_sentence(&graph, &glitch).text);
	if (event->cause == XRUN_CPU || event->cause == XRUN_BLOCKED)
		fprintf(out, " It was %s%s.", event->cause == XRUN_CPU ? "running" : "asleep",
			caller_text(", in ", stack).text);
	else if (event->cause == XRUN_PREEMPTED)
		fprintf(out, " It waited for a core behind %s.", holder);
}

char *event_text(const struct live_event *event, struct moment now)
{
	struct namer namer = { .snapshot = snapshot_new() };
	char *text = NULL;
	size_t length = 0;
	FILE *out = namer.snapshot ? open_memstream(&text, &length) : NULL;

	if (out && event->is_glitch)
		write_glitch(&namer, &event->glitch, now, out);
	else if (out)
		write_finding(&namer, &event->finding, out);
	if (out && (fclose(out) || !length)) {
		free(text);
		text = NULL;
	}
	namer_free(&namer);
	cbt_snapshot_free(namer.snapshot);
	return text;
}
