#include "format/text/screen.h"

#include "format/text/excerpt.h"
#include "format/text/notes.h"
#include "format/text/summary.h"

#include <string.h>

#define SCREEN_ROWS 40
#define FRAME_ROWS 7 /* the status, three blank lines, and the ending */
#define ANSWER_ROWS 18
#define NOTE_ROWS 7
#define MOST_DETAIL 4

static const enum tone status_tones[STATUS_COUNT] = {
	[STATUS_GLITCHED] = TONE_BAD,
	[STATUS_AT_RISK] = TONE_WARNING,
	[STATUS_CLEAN] = TONE_GOOD,
};

/* Writes as much of the summary as fits in ROWS, and returns how many it took. */
static int write_overview_within(struct page *page, int rows)
{
	for (int detail = MOST_DETAIL; detail >= 0; detail--) {
		struct draft draft;
		int taken;

		if (!draft_open(&draft, page))
			return 0;
		write_overview(&draft.page, detail);
		taken = draft_close(&draft, page) ? screen_rows(draft.text) : 0;
		free(draft.text);
		if (taken <= rows) {
			write_overview(page, detail);
			return taken;
		}
	}
	return 0;
}

static void collect_notes(struct page *page, struct excerpt *notes)
{
	size_t in_flight = page->snapshot->open_calls.count;
	struct draft draft;

	if (!draft_open(&draft, page))
		return;
	write_losses(&draft.page);
	write_notes(&draft.page);
	if (in_flight)
		fprintf(draft.page.out, "In flight: %s.\n", counted(in_flight, "call").text);
	if (draft_close(&draft, page)) {
		char *rest, *line = strtok_r(draft.text, "\n", &rest);

		for (; line; line = strtok_r(NULL, "\n", &rest)) {
			size_t indent = strspn(line, " ");

			excerpt_add(notes, TONE_PLAIN, indent > 0, line + indent);
		}
	}
	free(draft.text);
}

static void write_ending(struct page *page, bool is_cut)
{
	enum origin origin = page->snapshot->origin;

	page_break(page);
	if (is_cut)
		fputs("Some lines did not fit here; -f summary has them all.\n", page->out);
	if (origin == ORIGIN_TRACE)
		fputs("To tell a maintainer, add -f bug and paste what it prints.\n", page->out);
	fprintf(page->out, "To see more, add -f all (every section)%s.\n",
		origin == ORIGIN_OBS_LOG ? "" : " or -o report.html (a page to explore)");
}

void write_screen(struct page *page)
{
	struct excerpt answer = { 0 }, notes = { 0 };
	struct verdict verdict = { 0 };
	int rows = SCREEN_ROWS - FRAME_ROWS, note_rows;

	page->out_of_memory |= !verdict_build(&verdict, page->snapshot) ||
			       !answer_write(page->snapshot, excerpt_add, &answer);
	collect_notes(page, &notes);
	note_rows = excerpt_choose(&notes, NOTE_ROWS);
	rows -= write_overview_within(page,
				      rows - note_rows - excerpt_choose(&answer, ANSWER_ROWS));
	/* Those two get what the summary has left over. */
	rows -= excerpt_choose(&answer, rows - note_rows);
	excerpt_choose(&notes, rows);
	if (answer.lines.count) {
		page_break(page);
		page_line(page, status_tones[verdict.status], "Verdict: %s",
			  status_words(verdict.status));
	}
	excerpt_write(&answer, page);
	if (notes.lines.count)
		page_break(page);
	excerpt_write(&notes, page);
	write_ending(page, excerpt_is_cut(&answer) || excerpt_is_cut(&notes));
	page->out_of_memory |= answer.out_of_memory || notes.out_of_memory;
	excerpt_free(&answer);
	excerpt_free(&notes);
	verdict_free(&verdict);
}

static void add_counts(struct long_text *line, const struct cbt_snapshot *snapshot,
		       const struct coverage *coverage)
{
	uint64_t cycles = 0, xruns = 0, frames = 0, lost = 0, late = 0;

	VEC_EACH(graph, &snapshot->graphs) {
		cycles += graph->cycles;
		xruns += graph->xruns;
	}
	VEC_EACH(pipeline, &snapshot->pipelines) {
		frames += pipeline->frames;
		lost += pipeline_lost(pipeline);
		late += pipeline_late(pipeline);
	}
	if (snapshot->pipelines.count) {
		long_text_add(line, "%s, %" PRIu64 " late, %" PRIu64 " dropped",
			      counted(frames, pipeline_noun(snapshot->pipelines.items)).text, late,
			      lost);
	} else if (coverage->calls || !snapshot->graphs.count) {
		long_text_add(line, "%s", counted(coverage->calls, "call").text);
		if (coverage->judged)
			long_text_add(line, ", %" PRIu64 " late", coverage->late);
		if (coverage->gaps)
			long_text_add(line, ", %s", counted(coverage->gaps, "gap").text);
		if (coverage->tightest)
			long_text_add(line, ", worst %s",
				      text_time(coverage->closest.duration_ns).text);
	} else {
		long_text_add(line, "%s", counted(cycles, "cycle").text);
	}
	if (snapshot->graphs.count)
		long_text_add(line, ", %s", counted(xruns, "xrun").text);
	if (snapshot_lost(snapshot))
		long_text_add(line, ", %" PRIu64 " events lost", snapshot_lost(snapshot));
}

void write_window(struct page *page)
{
	const struct cbt_snapshot *snapshot = page->snapshot;
	struct verdict verdict = { 0 };
	struct long_text line;

	page->out_of_memory |= !verdict_build(&verdict, snapshot);
	line = long_text("%s%s: ", time_of_day(snapshot, (int64_t)snapshot->elapsed_ns).text,
			 status_words(verdict.status));
	add_counts(&line, snapshot, &verdict.coverage);
	page_line(page, status_tones[verdict.status], "%s", line.text);
	/* A risk would be the same in every window, so it waits for the last report. */
	if (verdict.problems.count) {
		line = long_text("  %s: %s", verdict.problems.items->kind,
				 verdict.problems.items->summary);
		screen_clip(&line, 1);
		page_line(page, TONE_PLAIN, "%s", line.text);
	}
	verdict_free(&verdict);
}
