#include "format/text/notes.h"

#include "diagnose/distortion.h"
#include "model/totals.h"

#define MAX_OPEN_CALLS 16
#define MAX_MARKS 5

/* Starts the paragraph at its first line. */
static void open_paragraph(struct page *page, bool *opened)
{
	if (!*opened)
		page_break(page);
	*opened = true;
}

/* The calls that are open on one thread have one stack. */
static bool has_inner_call(const struct open_call *call, const struct open_call *end)
{
	for (const struct open_call *later = call + 1; later < end; later++)
		if (later->tid == call->tid && later->stack == call->stack)
			return true;
	return false;
}

static void write_open_calls(struct page *page, bool *opened)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	size_t count = snapshot->open_calls.count;
	size_t shown = page->brief && count > MAX_OPEN_CALLS ? MAX_OPEN_CALLS : count;

	for (size_t i = 0; i < shown; i++) {
		const struct open_call *call = &snapshot->open_calls.items[i];

		open_paragraph(page, opened);
		page_line(page, TONE_PLAIN, "In flight: %s for %s, on thread %d%s%s",
			  node_path(snapshot, snapshot_node(snapshot, call->node)).text,
			  text_time(call->age_ns).text, call->tid, call->waiting_in ? ", in " : "",
			  call->waiting_in ?: "");
		if (call->stack && !has_inner_call(call, snapshot->open_calls.items + shown))
			page_stack(page, call->stack, 6, true);
	}
	if (count > shown)
		page_line(page, TONE_PLAIN, "In flight: %s, which -f summary shows",
			  counted(count - shown, "younger call").text);
}

static void write_untimed(struct page *page, const struct node *node, bool *opened)
{
	const struct {
		uint64_t count;
		const char *what, *why;
	} kinds[] = {
		{ node->abandoned, "Abandoned", "left by a throw or a jump" },
		{ node->untimed, "Untimed", "counted, but whose end was not seen" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if (!kinds[i].count)
			continue;
		open_paragraph(page, opened);
		page_line(page, TONE_WARNING, "%s: %s of %s, %s", kinds[i].what,
			  counted(kinds[i].count, "call").text,
			  node_path(page->snapshot, node).text, kinds[i].why);
	}
}

static void write_missing(struct page *page, bool opened)
{
	VEC_EACH(node, &page->snapshot->nodes)
		write_untimed(page, node, &opened);
	VEC_EACH(loss, &page->snapshot->losses) {
		open_paragraph(page, &opened);
		page_line(page, TONE_WARNING, "Lost (%s): %" PRIu64 " %s", loss->reason,
			  loss->count, loss_meaning(loss->reason) ?: "events");
	}
	VEC_EACH(warning, &page->snapshot->warnings) {
		open_paragraph(page, &opened);
		page_line(page, TONE_WARNING, "Warning: %s", *warning ?: "");
	}
}

void write_caveats(struct page *page)
{
	bool opened = false;

	write_open_calls(page, &opened);
	write_missing(page, opened);
}

void write_losses(struct page *page)
{
	write_missing(page, false);
}

static void write_marks(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	size_t kept = snapshot->marks.count, first = kept > MAX_MARKS ? kept - MAX_MARKS : 0;
	uint64_t all = snapshot->mark_count > kept ? snapshot->mark_count : kept;

	if (!all)
		return;
	page_break(page);
	page_line(page, TONE_PLAIN, "%s%s", counted(all, "mark").text,
		  all > kept - first ? ", the latest:" : ":");
	for (size_t i = first; i < kept; i++) {
		const struct mark *mark = &snapshot->marks.items[i];
		const struct call *before = NULL;

		VEC_EACH(call, &snapshot->late_calls)
			if (!before && call_mark(snapshot, call) == mark)
				before = call;
		fprintf(page->out, "  %sat %s: %s", time_of_day(snapshot, mark->at_ns).text,
			moment(mark->at_ns).text, mark->text ?: "");
		if (before)
			fprintf(page->out, " (after the %s at %s)",
				before->cause == CAUSE_GAP ? "gap" : "late call",
				moment(before->start_ns).text);
		fputc('\n', page->out);
	}
}

static void write_stages(struct page *page, bool *opened)
{
	VEC_EACH(stage, &page->snapshot->stages) {
		if (stage->status <= 0 && !stage->values.count && page->snapshot->stages.count == 1)
			continue;
		open_paragraph(page, opened);
		fprintf(page->out, "Stage %td: %s", stage - page->snapshot->stages.items,
			stage->command ?: "");
		if (stage->status >= 0)
			fprintf(page->out, " (status %d)", stage->status);
		fputc('\n', page->out);
		VEC_EACH(value, &stage->values)
			fprintf(page->out, "  %s = %s\n", value->name ?: "",
				value->value ?: "(not matched)");
	}
}

static void write_distortion(struct page *page, bool *opened)
{
	struct long_text sentences[DISTORTION_MAX_SENTENCES];
	size_t count = distortion_sentences(page->snapshot, sentences);

	for (size_t i = 0; i < count; i++) {
		open_paragraph(page, opened);
		page_line(page, TONE_WARNING, "Warning: %s", sentences[i].text);
	}
}

void write_notes(struct page *page)
{
	bool opened = false;

	write_marks(page);
	write_stages(page, &opened);
	write_distortion(page, &opened);
}
