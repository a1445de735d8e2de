#include "format/text/pipelines.h"

#include "diagnose/pipelines/halts.h"
#include "diagnose/pipelines/stages.h"
#include "diagnose/pipelines/standing.h"
#include "format/text/advice.h"

#include <sys/param.h>

#define MAX_NAME_WIDTH 32
#define MOST_PIPELINES 8

#define NOTE(notes, ...)                                                                           \
	(long_text_add(notes, "%s", *(notes)->text ? "; " : ""), long_text_add(notes, __VA_ARGS__))

static struct short_text share_of_time(uint64_t ns, uint64_t active)
{
	return share(MIN(ns, active), active);
}

/* What it holds is measured as buffers leave it, so that says nothing once none does. */
static struct long_text queue_level(const struct cbt_snapshot *snapshot,
				    const struct pipeline *pipeline,
				    const struct pipeline_stage *queue)
{
	const struct pipeline_stage *stuck = stage_stuck_behind(snapshot, pipeline, queue);

	if (!queue->calls)
		return long_text("%s", "nothing came out");
	if (stuck)
		return long_text("held up by %.200s", stuck->name);
	if (queue->most_held_ns)
		return long_text("holds %s, at most %s", text_time(queue->held_ns).text,
				 text_time(queue->most_held_ns).text);
	return long_text("%s",
			 queue->full_ns < stage_active_time(pipeline, queue) / 100 ? "empty" : "");
}

struct long_text stage_notes(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline,
			     const struct pipeline_stage *stage)
{
	struct long_text notes = stage->role == STAGE_QUEUES
					 ? queue_level(snapshot, pipeline, stage)
					 : long_text("%s", "");
	uint64_t active = stage_active_time(pipeline, stage);

	if (stage->full_ns >= active / 100 && stage->full_ns)
		NOTE(&notes, "full %s of the time", share_of_time(stage->full_ns, active).text);
	if (stage->role == STAGE_READS && stage->input_wait_ns > active / 100)
		NOTE(&notes, "waits for input %s of the time",
		     share_of_time(stage->input_wait_ns, active).text);
	if (stage->late)
		NOTE(&notes, "%" PRIu64 " late, by up to %s", stage->late,
		     text_time(stage->most_late_ns).text);
	if (stage->dropped)
		NOTE(&notes, "%" PRIu64 " %s", stage->dropped,
		     stage->role == STAGE_RENDERS   ? "lagged"
		     : stage->role == STAGE_ENCODES ? "skipped"
						    : "dropped");
	if (stage->breaks && stage == broken_stage(pipeline))
		NOTE(&notes, "%s in its input", counted(stage->breaks, "break").text);
	if (stage->errors && stage == failed_stage(pipeline))
		NOTE(&notes, "failed with an error");
	return notes;
}

/* Those that lose frames come first, and then those with most time. */
static bool is_among_first(const struct pipeline *pipeline, const struct pipeline_stage *stage,
			   size_t count)
{
	size_t before = 0;

	VEC_EACH(other, &pipeline->stages)
		before += (COMPARE(other->late + other->dropped, stage->late + stage->dropped)
				   ?: COMPARE(other->own_ns + other->full_ns,
					      stage->own_ns + stage->full_ns)
					      ?: COMPARE(stage, other)) > 0;
	return before < count;
}

static void write_stage(struct page *page, const struct pipeline *pipeline,
			const struct pipeline_stage *stage, int width)
{
	struct long_text notes = stage_notes(page->snapshot, pipeline, stage);

	fputs("  ", page->out);
	page_pad(page, stage->name, width);
	page_cell(page, stage->calls ? text_time(stage_frame_cost(pipeline, stage)).text : "-", 10);
	page_cell(page, stage->calls ? share(stage_share(pipeline, stage), 1).text : "-", 7);
	page_cell(page, stage->longest_ns ? text_time(stage->longest_ns).text : "-", 9);
	page_line(page, stage->late || stage->dropped ? TONE_WARNING : TONE_PLAIN, "%s%s",
		  *notes.text ? "  " : "", notes.text);
}

static void write_pipeline(struct page *page, const struct pipeline *pipeline, size_t rows)
{
	int width = text_width("Stage");

	VEC_EACH(stage, &pipeline->stages)
		width = MAX(width, MIN(text_width(stage->name), MAX_NAME_WIDTH));
	page_break(page);
	fprintf(page->out, "%s pipeline", pipeline_titles[pipeline->kind]);
	if (pipeline->kind == PIPELINE_GSTREAMER && page->snapshot->pipelines.count > 1)
		fprintf(page->out, " from %s", pipeline->name);
	if (pipeline->pid != page->snapshot->pid)
		fprintf(page->out, " (pid %d)", pipeline->pid);
	if (pipeline->live && pipeline->kind != PIPELINE_OBS)
		fprintf(page->out, ", live because %s", pipeline->live);
	fputs("\n  ", page->out);
	page_pad(page, "Stage", width);
	page_cell(page, long_text("Per %s", pipeline_noun(pipeline)).text, 10);
	page_cell(page, "Busy", 7);
	page_cell(page, "Worst", 9);
	fputc('\n', page->out);
	VEC_EACH(stage, &pipeline->stages)
		if (is_among_first(pipeline, stage, rows))
			write_stage(page, pipeline, stage, width);
	if (pipeline->stages.count > rows)
		fprintf(page->out, "  And %s with less time, which -f stats shows.\n",
			counted(pipeline->stages.count - rows, "stage").text);
}

void write_pipelines(struct page *page, size_t rows)
{
	size_t count = page->snapshot->pipelines.count;

	for (size_t i = 0; i < MIN(count, MOST_PIPELINES); i++)
		write_pipeline(page, &page->snapshot->pipelines.items[i], rows);
	if (count > MOST_PIPELINES)
		fprintf(page->out, "And %s, which -f json shows.\n",
			counted(count - MOST_PIPELINES, "more pipeline").text);
}

/* Empty if there is only one. */
static struct long_text label(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline)
{
	if (snapshot->pipelines.count == 1)
		return long_text("%s", "");
	if (pipeline->kind == PIPELINE_OBS)
		return long_text("%s", "In OBS: ");
	if (pipeline->pid == snapshot->pid)
		return long_text("From %.100s: ", pipeline->name);
	return long_text("From %.100s (pid %d): ", pipeline->name, pipeline->pid);
}

static void say_standing(struct inquiry *inquiry, const struct pipeline *pipeline,
			 const struct coverage *coverage, answer_line_fn *write, void *context)
{
	bool is_doubted =
		coverage->may_hide_glitch && (!coverage->tightest || failed_stage(pipeline));
	enum standing standing = pipeline_standing(pipeline);
	const struct pipeline_stage *costliest = costliest_stage(pipeline);
	struct long_text text = long_text("%s%s", label(inquiry->snapshot, pipeline).text,
					  pipeline_rate_sentence(pipeline).text);

	if (standing == STANDING_KEEPS_UP && is_doubted) {
		write(context, TONE_WARNING, 0,
		      long_text("%s That does not clear it: %s.", text.text, coverage->doubt).text);
		return;
	}
	if (standing == STANDING_KEEPS_UP && pipeline->kind != PIPELINE_FFMPEG &&
	    !pipeline_late(pipeline) && !pipeline_lost(pipeline) && !pipeline->missing)
		long_text_add(&text, " None %s.",
			      pipeline->kind == PIPELINE_OBS ? "lagged, or was skipped or dropped"
							     : "was late or dropped");
	write(context, standing == STANDING_KEEPS_UP ? TONE_GOOD : TONE_WARNING, 0, text.text);
	if (costliest && costliest->calls && pipeline_has_rate(pipeline))
		write(context, TONE_PLAIN, 1,
		      long_text("The costliest stage: %s",
				explain_stage_cost(inquiry, pipeline, costliest).summary)
			      .text);
	if (standing == STANDING_OFFLINE && !coverage->live_pipelines)
		write(context, TONE_PLAIN, 1,
		      "Nothing says that it is live, so it has no rate to keep. If it is, give "
		      "--period.");
	else if (broken_stage(pipeline))
		write(context, TONE_PLAIN, 1,
		      long_text("Parts of it are missing by the time that it reaches %.200s, as "
				"when a network loses packets.",
				broken_stage(pipeline)->name)
			      .text);
	else if (standing == STANDING_SLOW)
		write(context, TONE_PLAIN, 1,
		      "No stage held it up: it was paused or slowed down, or the time went "
		      "elsewhere.");
}

void say_pipelines(const struct cbt_snapshot *snapshot, struct verdict *verdict,
		   answer_line_fn *write, void *context)
{
	struct inquiry inquiry;
	size_t healthy = 0;

	inquiry_open(&inquiry, snapshot, &verdict->texts);
	VEC_EACH(pipeline, &snapshot->pipelines) {
		bool has_problem = false;

		VEC_EACH(problem, &verdict->problems) {
			if (problem->pipeline != pipeline)
				continue;
			if (!has_problem && pipeline->kind == PIPELINE_OBS)
				write(context, TONE_BAD, 0, pipeline_rate_sentence(pipeline).text);
			has_problem = true;
			write(context, TONE_BAD, 0,
			      long_text("%s%s: %s", label(snapshot, pipeline).text, problem->kind,
					problem->summary)
				      .text);
			write(context, TONE_PLAIN, 1,
			      advice_line(problem->kind, problem->advice).text);
		}
		if (!has_problem && healthy++ < MOST_PIPELINES)
			say_standing(&inquiry, pipeline, &verdict->coverage, write, context);
	}
	inquiry_close(&inquiry);
}
