#include "model/pipeline.h"

#include "model/figures.h"

#include <math.h>
#include <sys/param.h>

#define FEWEST_FRAMES 2
#define FEWEST_BREAKS 3
#define FRAMES_OF_BURST 20

const char *const pipeline_kind_names[PIPELINE_KINDS] = { "gstreamer", "ffmpeg", "obs" };
const char *const pipeline_titles[PIPELINE_KINDS] = { "GStreamer", "FFmpeg", "OBS" };
const char *const media_names[MEDIA_KINDS] = { NULL, "video", "audio" };
const char *const stage_role_names[STAGE_ROLES] = { "work", "source",	 "queue",
						    "sink", "rendering", "encoder" };

void pipeline_free(struct pipeline *pipeline)
{
	VEC_EACH(stage, &pipeline->stages)
		VEC_FREE(&stage->samples);
	VEC_FREE(&pipeline->stages);
}

/* What was dropped before the place of measuring is missing there already. */
double pipeline_rate(const struct pipeline *pipeline)
{
	uint64_t lost = pipeline_lost(pipeline);

	lost -= MIN(lost, pipeline->missing);
	return 1e9 * ratio(pipeline->frames - MIN(lost, pipeline->frames), pipeline->observed_ns);
}

double pipeline_expected_rate(const struct pipeline *pipeline)
{
	return ratio(1e9, pipeline->frame_ns);
}

double pipeline_speed(const struct pipeline *pipeline)
{
	return ratio(pipeline->media_ns, pipeline->observed_ns);
}

bool pipeline_has_rate(const struct pipeline *pipeline)
{
	return pipeline->frames >= FEWEST_FRAMES &&
	       !(pipeline->live && pipeline->frames < FRAMES_OF_BURST &&
		 pipeline->observed_ns < pipeline->run_ns / 4 &&
		 pipeline_speed(pipeline) > FAST_FORWARD);
}

bool pipeline_is_player(const struct pipeline *pipeline)
{
	VEC_EACH(stage, &pipeline->stages)
		if (stage->role == STAGE_WRITES)
			return false;
	return pipeline->kind == PIPELINE_FFMPEG && pipeline->live;
}

uint64_t pipeline_halt_time(const struct pipeline *pipeline)
{
	return MAX(HALT_NS, 10 * pipeline->frame_ns);
}

/* ROLES has a bit for each. */
static uint64_t lost_by(const struct pipeline *pipeline, unsigned roles)
{
	uint64_t lost = 0;

	VEC_EACH(stage, &pipeline->stages)
		lost += roles >> stage->role & 1 ? stage->dropped : 0;
	return lost;
}

uint64_t pipeline_lost(const struct pipeline *pipeline)
{
	return lost_by(pipeline, ~0U);
}

uint64_t pipeline_lagged(const struct pipeline *pipeline)
{
	return lost_by(pipeline, 1U << STAGE_RENDERS);
}

uint64_t pipeline_skipped(const struct pipeline *pipeline)
{
	return lost_by(pipeline, 1U << STAGE_ENCODES);
}

uint64_t pipeline_dropped(const struct pipeline *pipeline)
{
	return lost_by(pipeline, ~(1U << STAGE_RENDERS | 1U << STAGE_ENCODES));
}

uint64_t pipeline_late(const struct pipeline *pipeline)
{
	uint64_t late = 0;

	VEC_EACH(stage, &pipeline->stages)
		late += stage->late;
	return late;
}

const char *pipeline_noun(const struct pipeline *pipeline)
{
	return pipeline->media == MEDIA_VIDEO ? "frame" : "buffer";
}

const struct pipeline_stage *costliest_stage(const struct pipeline *pipeline)
{
	const struct pipeline_stage *costliest = NULL;

	VEC_EACH(stage, &pipeline->stages)
		if (!costliest || stage->own_ns > costliest->own_ns)
			costliest = stage;
	return costliest;
}

const struct pipeline_stage *failed_stage(const struct pipeline *pipeline)
{
	const struct pipeline_stage *first = NULL;

	VEC_EACH(stage, &pipeline->stages)
		if (stage->errors && (!first || stage->first_error_ns < first->first_error_ns))
			first = stage;
	return first;
}

const struct pipeline_stage *broken_stage(const struct pipeline *pipeline)
{
	VEC_EACH(stage, &pipeline->stages)
		if (stage->breaks >= FEWEST_BREAKS)
			return pipeline_lost(pipeline) ? NULL : stage;
	return NULL;
}

void stage_count_sleep_as(struct pipeline_stage *stage, uint64_t *wait_ns)
{
	*wait_ns += stage->blocked_ns;
	stage->own_ns -= MIN(stage->own_ns, stage->blocked_ns);
	stage->blocked_ns = stage->longest_ns = 0;
}

uint64_t stage_active_time(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	return stage->active_ns
		       ?: pipeline_has_rate(pipeline) ? pipeline->observed_ns
						      : pipeline->run_ns;
}

/* The share of OTHER's time that falls in STAGE's. */
static double overlap(const struct pipeline_stage *stage, const struct pipeline_stage *other)
{
	double from = (double)other->active_from_ns - (double)stage->active_from_ns;
	double to = from + (double)other->active_ns;

	if (!stage->active_ns || !other->active_ns)
		return 1;
	return ratio(fmax(fmin(to, (double)stage->active_ns) - fmax(from, 0), 0), other->active_ns);
}

static double time_on_thread(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	double ns = 0;

	VEC_EACH(other, &pipeline->stages)
		if (other == stage || (stage->tid && other->tid == stage->tid))
			ns += (double)other->own_ns * overlap(stage, other);
	return ns;
}

/* A thread's work also holds the frames at both ends of the time that was observed. */
double stage_thread_share(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	return fmin(ratio(time_on_thread(pipeline, stage), stage_active_time(pipeline, stage)), 1);
}

double stage_share(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	return ratio(stage->own_ns,
		     fmax(time_on_thread(pipeline, stage), stage_active_time(pipeline, stage)));
}

uint64_t stage_frame_cost(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	double frames = (double)pipeline->frames;

	if (stage->media_ns && pipeline->media_ns)
		frames = ratio(stage->media_ns, pipeline->media_ns) *
			 ((double)pipeline->frames + (double)pipeline->missing);
	/* A stage with a call for each frame gives the exact number. */
	if (pipeline->kind == PIPELINE_OBS ||
	    (stage->calls && fabs((double)stage->calls - frames) <= 2))
		return stage->own_ns / MAX(stage->calls, 1);
	return (uint64_t)((double)stage->own_ns / (frames + 1));
}
