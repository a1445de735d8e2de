#include "collect/pipelines/rate.h"

#include "collect/pipelines/stamps.h"

#include <math.h>
#include <sys/param.h>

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
	} else if (gap > pipeline_halt_time(pipeline) && pipeline->media_ns > gap &&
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
	if (!filter || !pipeline->live)
		return;
	VEC_EACH(stage, &pipeline->stages) {
		if (stage->node != filter->figures.node)
			continue;
		stage->dropped = pipeline->frames - stage->calls;
		stage->media_ns = stage->calls * pipeline->frame_ns;
	}
}

/* Queues let the rate differ along a pipeline for a while. Its slowest stage sets the true one. */
bool measure_pipeline_rate(struct pipeline *pipeline, const struct layout *layout,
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
