#include "collect/pipelines/rate.h"

#include "collect/pipelines/gauges.h"
#include "collect/pipelines/stamps.h"

#include <math.h>
#include <sys/param.h>

#define SOUND_READ_AHEAD_NS 1e9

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

/* A capture device that fell behind takes frames a little faster, and stamps them by the clock. */
static bool is_catching_up(const struct link *link)
{
	return holes_in(link) < -ROUNDING && 1 / (1 - holes_in(link)) > NEARLY_ALL &&
	       fabs(link_speed(link) - 1) < ROUNDING;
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
	else if (is_catching_up(link))
		pipeline->frame_ns = (uint64_t)frame_length(link);
	if (link->fact != FACT_FRAME)
		pipeline->media = link->fact == FACT_VIDEO_FRAME ? MEDIA_VIDEO : MEDIA_AUDIO;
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

	VEC_EACH(stage, &layout->stages)
		if (layout_leader(stage) == leader && stage->call >= CALL_FILTER &&
		    ratio(stage->figures.own_ns, pipeline->observed_ns) > NEARLY_ALL &&
		    ratio(stage->figures.calls, pipeline->frames) < NEARLY_ALL)
			filter = stage;
	if (!filter)
		return;
	VEC_EACH(stage, &pipeline->stages) {
		if (stage->node != filter->figures.node)
			continue;
		stage->dropped = pipeline->frames - stage->calls;
		stage->media_ns = stage->calls * pipeline->frame_ns;
	}
}

/* A writer with a thread of its own may get only some of the frames that the others worked on. */
static void credit_earlier_stages(struct pipeline *pipeline, const struct link *input)
{
	VEC_EACH(stage, &pipeline->stages)
		if (input && stage->role != STAGE_WRITES)
			stage->media_ns = input->total->bytes;
}

static void stretch_frames(struct pipeline *pipeline, double factor)
{
	pipeline->frame_ns = (uint64_t)fmin((double)pipeline->frame_ns * factor, TIME_MAX);
}

static void follow_sinks_speed(struct pipeline *pipeline, const struct link *link)
{
	const struct cbt_hist *second = link->to->other_speed;

	stretch_frames(pipeline, 1 + (ratio(second->sum, second->count) / SECOND - 1) *
						 fmin(ratio(second->count, link->total->count), 1));
}

/* A player does not tell its speed. But its sound keeps that, while the pictures fall behind. */
static void follow_sound(struct pipeline *pipeline, const struct link *sound)
{
	double speed = sound ? link_speed(sound) : 0;
	double lead = speed - fmax(pipeline_speed(pipeline), 1);

	if (sound && sound->total->duration.sum > pipeline->observed_ns / 2 &&
	    lead * (double)sound->total->duration.sum > SOUND_READ_AHEAD_NS)
		stretch_frames(pipeline, 1 / speed);
}

bool measure_pipeline_rate(struct pipeline *pipeline, const struct layout *layout,
			   const struct known_stage *leader)
{
	const struct link *best = link_of_rate(layout, leader);

	if (!best)
		return false;
	measure_at(pipeline, best);
	if (best->to->other_speed)
		follow_sinks_speed(pipeline, best);
	if (best->fact >= FACT_VIDEO_FRAME)
		include_slow_flush(pipeline, layout, best);
	if (best->fact == FACT_VIDEO_FRAME && best->to->call == CALL_MUXER)
		credit_earlier_stages(pipeline, link_of_decoded_pictures(layout, leader));
	if (best->fact >= FACT_VIDEO_FRAME && pipeline_is_player(pipeline)) {
		count_frames_left_out(pipeline, layout, leader);
		follow_sound(pipeline, link_of_sound(layout, leader));
	}
	/* Frames may pass there in one burst, though a stage has worked on them for far longer. */
	VEC_EACH(stage, &pipeline->stages)
		if (!stage->active_ns && is_stamped(best) &&
		    stage->own_ns > 2 * pipeline->observed_ns + stage->longest_ns)
			pipeline->observed_ns = stage->own_ns - stage->longest_ns;
	return true;
}
