#include "collect/pipelines/flow.h"

#include "base/clock.h"
#include "model/figures.h"

#include <math.h>
#include <sys/param.h>

/* Time stamps and lengths are rounded, to milliseconds in some formats. */
#define ROUNDING 0.03
#define NEARLY_ALL 0.9
#define LONGEST_BURST_NS (200 * MILLISECOND)

static bool is_stamped(const struct link *link)
{
	return link->fact >= FACT_FRAME;
}

static bool has_lengths(const struct link *link)
{
	return is_stamped(link) && ratio(link->total->blocked, link->total->count) > 0.9;
}

static double frame_length(const struct link *link)
{
	return ratio(link->total->blocked_ns, link->total->blocked);
}

/* How much of the stream its frames did not cover, as a share; below 0 if they overlap. */
static double holes_in(const struct link *link)
{
	return 1 - ratio(frame_length(link) * (double)link->total->count, link->total->bytes);
}

static bool has_holes(const struct link *link)
{
	return has_lengths(link) && holes_in(link) > ROUNDING;
}

/* NULL unless it has exactly one, with lengths. */
static const struct link *only_link(const struct layout *layout, const struct known_stage *stage,
				    bool is_input)
{
	const struct link *only = NULL;
	size_t count = 0;

	VEC_EACH(link, &layout->links) {
		if ((is_input ? link->to : link->from) == stage) {
			only = link;
			count++;
		}
	}
	return count == 1 && has_lengths(only) ? only : NULL;
}

/* A leaky queue or a valve tells nobody of its drops, but leaves holes that its input did not have.
 */
static void count_leaks(const struct layout *layout, struct known_stage *stage)
{
	const struct link *in = only_link(layout, stage, true),
			  *out = only_link(layout, stage, false);
	double leaked = 0;

	if (in && out && fabs(holes_in(in)) < ROUNDING)
		leaked = (holes_in(out) - holes_in(in)) *
			 ratio(out->total->bytes, frame_length(out));
	/* Any other element may cut its buffers to other lengths, which rounds the figure. */
	if (leaked > (stage->figures.role == STAGE_QUEUES || !in
			      ? 0.75
			      : 2 + (double)in->total->count / 10) &&
	    !stage->figures.dropped)
		stage->figures.dropped = (uint64_t)llround(fmin(leaked, FIGURE_MAX));
}

static bool passes_one_pad(const struct known_stage *stage, const struct link *one,
			   const struct link *other)
{
	if (one->to == stage)
		return other->to == stage && other->input == one->input;
	return other == one || (stage->figures.role == STAGE_READS && other->from == stage);
}

/* Links of one pad follow one another, and those of different pads run side by side. */
static void measure_activity(const struct builder *builder, const struct layout *layout,
			     struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;

	VEC_EACH(link, &layout->links) {
		uint64_t first_at = UINT64_MAX, active = 0;
		double media = 0;

		if (link->to != stage && link->from != stage)
			continue;
		VEC_EACH(part, &layout->links) {
			const struct total *total = part->total;

			if (!is_stamped(part) || !passes_one_pad(stage, link, part))
				continue;
			first_at = MIN(first_at, total->first_at);
			active += total->duration.sum;
			media += (double)total->bytes * (has_holes(part) ? 1 - holes_in(part) : 1);
		}
		figures->media_ns = MAX(figures->media_ns, (uint64_t)fmin(media, TIME_MAX));
		if (active <= MAX(figures->active_ns, LONGEST_BURST_NS))
			continue;
		figures->active_ns = active;
		figures->active_from_ns = since_start(builder, first_at);
	}
}

/* While all its inputs were full it lacked nothing, and so slept for its workers or its device. */
static void correct_input_wait(const struct layout *layout, struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;
	uint64_t room = 0, outputs = 0, own;

	VEC_EACH(link, &layout->links) {
		room += link->to == stage ? MAX(link->total->duration.sum, figures->active_ns) : 0;
		outputs += link->from == stage;
	}
	room -= MIN(room, figures->full_ns);
	if (figures->role != STAGE_QUEUES || outputs != 1 || !figures->full_ns ||
	    !figures->active_ns || figures->input_wait_ns <= room + figures->active_ns / 10)
		return;
	own = figures->input_wait_ns - room;
	figures->input_wait_ns = room;
	figures->own_ns += own;
	figures->blocked_ns += own;
}

static bool was_woken_from_upstream(const struct builder *builder, const struct layout *layout,
				    struct known_stage *stage)
{
	VEC_EACH(call, &builder->snapshot->slowest_calls) {
		if (call->node != stage->figures.node || call->cause != CAUSE_BLOCKED ||
		    !call->has_culprit || call->culprit.tid == call->tid)
			continue;
		VEC_EACH(other, &layout->stages)
			if (other->figures.tid == call->culprit.tid &&
			    other->depth < stage->depth &&
			    layout_leader(other) == layout_leader(stage))
				return true;
		return false;
	}
	return false;
}

/* A bin may hold a push back, in a probe of the pad, until more of the stream has come. */
static void correct_held_pushes(const struct builder *builder, const struct layout *layout,
				struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;

	if (ratio(figures->blocked_ns, figures->own_ns) < NEARLY_ALL ||
	    !was_woken_from_upstream(builder, layout, stage))
		return;
	figures->input_wait_ns += figures->blocked_ns;
	figures->own_ns -= MIN(figures->own_ns, figures->blocked_ns);
	figures->blocked_ns = figures->longest_ns = 0;
}

void measure_stage_flow(const struct builder *builder, const struct layout *layout,
			struct known_stage *stage)
{
	count_leaks(layout, stage);
	/* FFmpeg's stages do not say whom they pass their frames to. */
	if (stage->call >= CALL_DEMUXER)
		return;
	measure_activity(builder, layout, stage);
	correct_held_pushes(builder, layout, stage);
	correct_input_wait(layout, stage);
}

static int compare_evidence(const struct link *link, const struct link *other)
{
	int order = COMPARE(is_stamped(link), is_stamped(other));

	order = order ?: COMPARE(link->fact == FACT_VIDEO_FRAME, other->fact == FACT_VIDEO_FRAME);
	order = order ?: COMPARE(link->fact == FACT_FRAME, other->fact == FACT_FRAME);
	return order ?: COMPARE(has_lengths(link), has_lengths(other));
}

/* A link that was brief, or that filled a queue in a burst, tells only of a stage that was busy. */
static bool shows_rate(const struct link *link, const struct link *longest)
{
	const struct pipeline_stage *stage = &link->to->figures;
	double observed = (double)link->total->duration.sum;

	return !compare_evidence(link, longest) &&
	       (observed >= NEARLY_ALL * (double)longest->total->duration.sum ||
		(observed >= fmax(NEARLY_ALL * (double)stage->active_ns, LONGEST_BURST_NS) &&
		 (double)stage->own_ns > observed / 2));
}

/* The mean step of the time stamps is a frame's length only if none is missing. */
static void infer_frame_length(struct pipeline *pipeline)
{
	uint64_t gap = pipeline->longest_gap_ns;

	if (broken_stage(pipeline)) {
		pipeline->frame_ns = 0;
	} else if (gap > MAX(SECOND, 10 * pipeline->frame_ns) && pipeline->media_ns > gap &&
		   pipeline->media_ns + gap / 2 > pipeline->observed_ns) {
		pipeline->frame_ns = (pipeline->media_ns - gap) / pipeline->frames;
		pipeline->missing = gap / MAX(pipeline->frame_ns, 1);
	}
}

static void measure_at(struct pipeline *pipeline, const struct link *link)
{
	const struct total *total = link->total;

	pipeline->frames = total->count;
	if (!is_stamped(link))
		return;
	pipeline->observed_ns = total->duration.sum;
	pipeline->longest_gap_ns = total->duration.max;
	pipeline->media_ns = total->bytes;
	pipeline->frame_ns = total->bytes / MAX(total->count, 1);
	if (has_holes(link)) {
		pipeline->frame_ns = (uint64_t)frame_length(link);
		pipeline->missing = total->bytes / MAX(pipeline->frame_ns, 1) - total->count;
	}
	if (!has_lengths(link))
		infer_frame_length(pipeline);
	if (link->fact != FACT_FRAME)
		pipeline->media = link->fact == FACT_VIDEO_FRAME ? MEDIA_VIDEO : MEDIA_AUDIO;
}

static bool is_ahead(const struct link *link)
{
	return ratio(link->total->bytes, link->total->duration.sum) > 1 + ROUNDING;
}

/* Of the best evidence, and only into a stage that keeps time if so asked. NULL for none. */
static const struct link *longest_link(const struct layout *layout,
				       const struct known_stage *leader, bool to_clock)
{
	const struct link *longest = NULL;

	VEC_EACH(link, &layout->links)
		if (layout_leader(link->to) == leader &&
		    (link->to->waited_for_clock || !to_clock) &&
		    (!longest || (compare_evidence(link, longest)
					  ?: COMPARE(link->total->duration.sum,
						     longest->total->duration.sum)) > 0))
			longest = link;
	return longest;
}

/*
 * An encoder works on many frames at once, so they enter and leave it faster than it can keep up.
 * If it gave out its last ones too slowly, the time runs from the first frame's entry to then.
 */
static void include_slow_flush(struct pipeline *pipeline, const struct layout *layout,
			       const struct link *measured)
{
	const struct known_stage *leader = layout_leader(measured->to);
	uint64_t flush = 0;

	VEC_EACH(stage, &layout->stages)
		if (layout_leader(stage) == leader && stage->call == CALL_ENCODER && stage->flush &&
		    stage->flush->sum > stage->flush->count * pipeline->frame_ns)
			flush = MAX(flush, stage->flush->sum);
	VEC_EACH(link, &layout->links)
		if (flush && layout_leader(link->to) == leader && link->to->call == CALL_DECODER &&
		    link->fact == measured->fact)
			pipeline->observed_ns =
				MAX(pipeline->observed_ns, link->total->duration.sum + flush);
}

/* A player keeps time by leaving out frames, and so keeps the filter after that busy throughout. */
static void count_frames_left_out(struct pipeline *pipeline, const struct layout *layout,
				  const struct known_stage *leader)
{
	const struct known_stage *filter = NULL;

	VEC_EACH(stage, &layout->stages) {
		if (layout_leader(stage) == leader && stage->call == CALL_MUXER)
			return;
		if (layout_leader(stage) == leader && stage->call >= CALL_FILTER &&
		    ratio(stage->figures.own_ns, pipeline->observed_ns) > NEARLY_ALL &&
		    ratio(stage->figures.calls, pipeline->frames) < NEARLY_ALL)
			filter = stage;
	}
	VEC_EACH(stage, &pipeline->stages) {
		if (!filter || !pipeline->live || stage->node != filter->figures.node)
			continue;
		stage->dropped = pipeline->frames - stage->calls;
		stage->media_ns = stage->calls * pipeline->frame_ns;
	}
}

/* Queues let the rate differ along a pipeline for a while. Its slowest stage sets the true one. */
bool measure_pipeline_flow(struct pipeline *pipeline, const struct layout *layout,
			   const struct known_stage *leader)
{
	const struct link *longest = longest_link(layout, leader, false), *best = longest;
	const struct link *played = longest_link(layout, leader, true);

	if (!longest)
		return false;
	VEC_EACH(link, &layout->links)
		if (layout_leader(link->to) == leader && shows_rate(link, longest) &&
		    link->to->figures.own_ns > best->to->figures.own_ns)
			best = link;
	/* A player reads ahead, until its queues are full. */
	if (is_ahead(best) && played && !compare_evidence(played, best))
		best = played;
	measure_at(pipeline, best);
	if (best->fact >= FACT_VIDEO_FRAME) {
		include_slow_flush(pipeline, layout, best);
		count_frames_left_out(pipeline, layout, leader);
	}
	/* Frames may pass there in one burst, though a stage has worked on them for far longer. */
	VEC_EACH(stage, &pipeline->stages)
		if (!stage->active_ns && is_stamped(best) &&
		    stage->own_ns > 2 * pipeline->observed_ns + stage->longest_ns)
			pipeline->observed_ns = stage->own_ns - stage->longest_ns;
	return true;
}
