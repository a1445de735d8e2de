#include "collect/event_text.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/naming.h"

#include <stdio.h>

static void write_event(struct namer *namer, const struct finding_event *event, FILE *out)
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

char *event_text(const struct finding_event *event)
{
	struct namer namer = { .snapshot = snapshot_new() };
	char *text = NULL;
	size_t length = 0;
	FILE *out = namer.snapshot ? open_memstream(&text, &length) : NULL;

	if (out)
		write_event(&namer, event, out);
	if (out && (fclose(out) || !length)) {
		free(text);
		text = NULL;
	}
	namer_free(&namer);
	cbt_snapshot_free(namer.snapshot);
	return text;
}
