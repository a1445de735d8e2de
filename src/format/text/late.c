#include "format/text/late.h"

#include "diagnose/chain/links.h"

#define BRIEF_CALLS 3
#define MAX_HOT_SPOTS 5
#define INDENT 6

static void write_hot_spots(struct page *page, const struct call *call)
{
	uint64_t samples = 0;

	VEC_EACH(spot, &call->hot_spots)
		samples += spot->count;
	fprintf(page->out, "  Where its %s fell, and those of calls on time:\n",
		counted(samples, "sample").text);
	for (size_t i = 0; i < call->hot_spots.count && i < MAX_HOT_SPOTS; i++) {
		const struct hot_spot *spot = &call->hot_spots.items[i];
		const struct stack *stack = spot->stack;

		fprintf(page->out, "    %6s %6s  %s%s\n", share(spot->count, samples).text,
			spot->usual_share < 0 ? "-" : share(spot->usual_share, 1).text,
			stack ? function_name(stack->frames).text : "[unknown stack]",
			stack && stack_caller(stack) != stack->frames
				? caller_text(", under ", stack).text
				: "");
	}
}

static void write_timeline(struct page *page, const struct call *call)
{
	fprintf(page->out, "  Its thread's events, timed from its start%s:\n",
		call->spans_cut ? " (the earliest are missing)" : "");
	VEC_EACH(span, &call->spans) {
		const struct node *node = snapshot_node(page->snapshot, span->node);
		struct long_text name =
			node ? node_text(page->snapshot, node) : long_text("%s", span->name ?: "");

		fprintf(page->out, "    %+10.3f ms  ",
			((double)span->start_ns - (double)call->start_ns) / 1e6);
		page_pad(page, text_time(span->duration_ns).text, 9);
		fprintf(page->out, "%s%s%s\n", span_kind_names[span->kind], *name.text ? " " : "",
			name.text);
	}
}

static void write_link_stack(struct page *page, const char *title, const struct stack *stack)
{
	if (!stack)
		return;
	fprintf(page->out, "%*s%s:\n", INDENT, "", title);
	page_stack(page, stack, INDENT + 2, true);
}

/* The stacks that stand above it are not repeated. */
static void write_chain(struct page *page, const struct call *call)
{
	fputs("  Its wait, followed to the end:\n", page->out);
	for (size_t i = 0; i < call->chain.count; i++) {
		const struct wait_link *link = &call->chain.items[i];

		fprintf(page->out, "    %zu. %s\n", i + 1,
			link_sentence(page->snapshot, call, i).text);
		if (page->brief && i + 1 < call->chain.count)
			continue;
		write_link_stack(page, "In the kernel", link->kernel_stack);
		if (link->stack != call->stack)
			write_link_stack(page, "Its stack", link->stack);
		if (link->wake_stack != call->culprit_stack)
			write_link_stack(page, "Where it ended the wait", link->wake_stack);
	}
}

static void write_call(struct page *page, const struct call *call, bool late)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	const struct mark *mark = call_mark(snapshot, call);
	FILE *out = page->out;

	page_break(page);
	page_line(page, late ? TONE_BAD : TONE_PLAIN, "%s", call_headline(snapshot, call).text);
	fprintf(out, "%s\n  Thread %d on core %d: %s\n", call_explanation(snapshot, call).text,
		call->tid, call->cpu, call_breakdown(call).text);
	if (mark)
		fprintf(out, "  Mark at %s: %s\n", moment(mark->at_ns).text, mark->text ?: "");
	if (call->stack) {
		fputs("  Its stack:\n", out);
		page_stack(page, call->stack, INDENT, true);
	}
	if (call->has_culprit && call->culprit_stack) {
		fprintf(out, "  The stack of %s:\n", thread_text(snapshot, &call->culprit).text);
		page_stack(page, call->culprit_stack, INDENT, true);
	}
	if (call->chain.count > 1 || (call->chain.count && call->chain.items->kernel_stack))
		write_chain(page, call);
	if (call->hot_spots.count && call->breakdown[CAUSE_CPU] > call->duration_ns / 10)
		write_hot_spots(page, call);
	if (call->spans.count && !page->brief)
		write_timeline(page, call);
}

void write_late(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	size_t shown = snapshot->late_calls.count;
	bool has_deadline = false;
	uint64_t all = snapshot_misses(snapshot);

	VEC_EACH(node, &snapshot->nodes)
		has_deadline |= node->deadline_ns && node->duration.count;
	if (page->brief && shown > BRIEF_CALLS)
		shown = BRIEF_CALLS;
	page_heading(page, "Late calls and gaps");
	if (snapshot->origin != ORIGIN_TRACE)
		page_line(page, TONE_PLAIN, "This kind of file does not record them.");
	else if (!all && !shown)
		page_line(page, TONE_PLAIN, "%s",
			  has_deadline ? "There were none."
				       : "No call had a deadline: give --period or --deadline.");
	else if (shown < snapshot->late_calls.count)
		page_line(page, TONE_PLAIN,
			  "The worst %zu of %" PRIu64 "; -f late shows %zu, with their events.",
			  shown, all, snapshot->late_calls.count);
	else if (shown < all)
		page_line(page, TONE_PLAIN, "%zu of %" PRIu64 " were kept.", shown, all);
	for (size_t i = 0; i < shown; i++)
		write_call(page, &snapshot->late_calls.items[i], true);
	if (page->brief || !snapshot->slowest_calls.count)
		return;
	page_heading(page, "Slowest calls that were not late");
	VEC_EACH(call, &snapshot->slowest_calls)
		write_call(page, call, false);
}
