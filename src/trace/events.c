/* --events: each finding as it happens. */
#include "trace/builder.h"

#include "base/text.h"
#include "trace/stacks.h"

#include <inttypes.h>

static void write_event(struct builder *builder, const struct note *note, FILE *out)
{
	const struct cbt_trace *trace = builder->trace;
	const struct node_entry *node = &trace->kernel->state->nodes[note->key.node];
	const struct callback *callback = callback_of(trace, node);
	const struct stack *stack = name_stack(builder, stacks_resolve(trace, note->key.stack));
	struct finding finding = { 0 };

	name_finding(builder, &note->key, &finding);
	if (builder->snapshot->out_of_memory)
		return;
	fprintf(out, "%.6f s: %s%s",
		(double)(int64_t)(note->at - trace->total->began_at) / (double)SECOND,
		finding_text(&finding).text, finding.kind == FINDING_FAULT ? " page fault" : "");
	if (note->values[0])
		fprintf(out, " took %s", text_time(note->values[0]).text);
	fprintf(out, " %s %s (tid %u)", note->key.between ? "after" : "in",
		snapshot_text(builder->snapshot,
			      callback ? callback->name : scope_name(trace, node)),
		note->tid);
	for (size_t i = 0; stack && i < stack->count; i++)
		fprintf(out, "\n              %s", frame_text_with_source(&stack->frames[i]).text);
}

void events_show(struct cbt_trace *trace, const struct note *note)
{
	struct builder builder = { .trace = trace, .snapshot = snapshot_new() };
	char *text = NULL;
	size_t length = 0;
	FILE *out =
		builder.snapshot && trace->options->notice ? open_memstream(&text, &length) : NULL;

	if (out) {
		write_event(&builder, note, out);
		if (!fclose(out) && length)
			trace->options->notice(trace->options->notice_context, CBT_NOTICE_EVENT,
					       text);
	}
	free(text);
	table_free(&builder.stacks);
	table_free(&builder.modules);
	cbt_snapshot_free(builder.snapshot);
}

void events_show_withheld(struct cbt_trace *trace)
{
	uint64_t withheld = LOAD(trace->kernel->state->events_withheld);

	if (withheld != trace->events_withheld)
		trace_notice(trace, CBT_NOTICE_EVENT,
			     "%" PRIu64 " more events were not shown; the report counts them all",
			     withheld - trace->events_withheld);
	trace->events_withheld = withheld;
}
