#include "diagnose/pipelines/standing.h"

#include "diagnose/threads/activity.h"

#include <math.h>

/* Frames come in bursts, so a short run is always a little ahead or behind. */
#define LEAST_LAG_NS 150e6
#define LEAST_LAG_SHARE 0.03
#define LONGEST_HEAD_START_NS 750000000 /* ffmpeg -re reads half a second at once */
#define HARMFUL_GAP_NS 200000000	/* a receiver's buffer hides less */
#define SATURATED 0.8
#define STARVED_OF_INPUT 0.5
#define SETS_PACE 0.05 /* of the time, for the waits of a source */

static bool is_more_than_a_burst(const struct pipeline *pipeline, double lag_ns)
{
	return lag_ns > fmax(LEAST_LAG_NS, 2 * (double)pipeline->frame_ns);
}

static bool is_notable(const struct pipeline *pipeline, double lag_ns)
{
	return is_more_than_a_burst(pipeline, lag_ns) &&
	       lag_ns > LEAST_LAG_SHARE * (double)pipeline->observed_ns;
}

bool pipeline_misses_many(const struct pipeline *pipeline)
{
	return is_notable(pipeline, (double)pipeline->missing * (double)pipeline->frame_ns);
}

bool is_harmful_gap(const struct pipeline *pipeline, uint64_t ns)
{
	return ns > HARMFUL_GAP_NS && ns > 5 * pipeline->frame_ns;
}

uint64_t pipeline_shortfall(const struct pipeline *pipeline)
{
	double rate = pipeline_expected_rate(pipeline) - pipeline_rate(pipeline);

	return (uint64_t)fmin(fmax(rate * (double)pipeline->observed_ns / 1e9 + 0.5, 0),
			      FIGURE_MAX);
}

const struct pipeline_stage *slowest_source(const struct pipeline *pipeline, bool at_once)
{
	const struct pipeline_stage *slowest = NULL;

	VEC_EACH(stage, &pipeline->stages)
		if (stage->role == STAGE_READS &&
		    (!slowest ||
		     (at_once ? stage->longest_input_wait_ns > slowest->longest_input_wait_ns
			      : stage->input_wait_ns > slowest->input_wait_ns)))
			slowest = stage;
	return slowest;
}

const struct pipeline_stage *find_plugged_queue(const struct pipeline *pipeline)
{
	VEC_EACH(stage, &pipeline->stages)
		if (stage->role == STAGE_QUEUES && !stage->calls)
			return stage;
	return NULL;
}

const struct pipeline_stage *stage_with_most_overtime(const struct pipeline *pipeline)
{
	const struct pipeline_stage *found = pipeline->stages.items;

	VEC_EACH(stage, &pipeline->stages)
		if (stage->overtime_ns > found->overtime_ns)
			found = stage;
	return found;
}

static bool is_paced_at_source(const struct pipeline *pipeline)
{
	/* FFmpeg's callers keep time between their calls. A player's decoder may wait for that. */
	if (pipeline->kind == PIPELINE_FFMPEG && !pipeline_is_player(pipeline))
		return true;
	VEC_EACH(source, &pipeline->stages)
		if (source->role == STAGE_READS && ratio(source->clock_ns + source->input_wait_ns,
							 pipeline->observed_ns) > SETS_PACE)
			return true;
	return false;
}

bool stage_may_set_pace(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	return stage->cpu_ns <= stage->blocked_ns &&
	       (stage->role != STAGE_WORKS || !is_paced_at_source(pipeline));
}

/* A player in slow motion gives its frames longer than they say. */
static bool outlasts_frames(const struct pipeline *pipeline, const struct pipeline_stage *stage,
			    double of_its_time)
{
	return !pipeline_is_player(pipeline) &&
	       (double)stage_frame_cost(pipeline, stage) * of_its_time > (double)pipeline->frame_ns;
}

/* One that is switched in only at times may rest for long, and still be too slow when it works. */
static bool is_saturated(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	return stage_thread_share(pipeline, stage) >= SATURATED ||
	       outlasts_frames(pipeline, stage, 1 - ratio(stage->longest_ns, stage->own_ns));
}

/* A small lag may be the drift of a clock, but not if a stage needs longer than a frame lasts. */
static bool slips_behind(const struct pipeline *pipeline, const struct pipeline_stage *stage,
			 double lag_ns)
{
	return is_more_than_a_burst(pipeline, lag_ns) && !stage_may_set_pace(pipeline, stage) &&
	       outlasts_frames(pipeline, stage, 1 - ratio(stage->longest_ns, stage->own_ns));
}

enum standing pipeline_standing(const struct pipeline *pipeline)
{
	const struct pipeline_stage *source = slowest_source(pipeline, false);
	const struct pipeline_stage *costliest = costliest_stage(pipeline);
	double due = (double)pipeline->observed_ns, frame = (double)pipeline->frame_ns;
	/* Without the frames that were left out on the way, if the time stamps tell of them. */
	double lag = due - (double)(pipeline->frames + pipeline->missing) * frame;

	if (!pipeline->live)
		return STANDING_OFFLINE;
	if (!pipeline_has_rate(pipeline) || !pipeline->frame_ns || !pipeline->stages.count)
		return STANDING_UNCLEAR;
	if (!is_notable(pipeline, (double)pipeline_shortfall(pipeline) * frame))
		return slips_behind(pipeline, costliest, lag) ? STANDING_OVERLOADED
							      : STANDING_KEEPS_UP;
	if (is_saturated(pipeline, costliest) ||
	    (pipeline->kind == PIPELINE_OBS && pipeline_lost(pipeline)))
		return STANDING_OVERLOADED;
	if (!is_notable(pipeline, lag))
		return STANDING_KEEPS_UP;
	if ((double)stage_with_most_overtime(pipeline)->overtime_ns > lag / 2)
		return STANDING_HELD_UP;
	/* Its longest call counts here: an encoder's flush does the work of many frames in one. */
	if (outlasts_frames(pipeline, costliest, 1))
		return STANDING_OVERLOADED;
	return source && ratio(source->input_wait_ns, due) > STARVED_OF_INPUT ? STANDING_LACKS_INPUT
									      : STANDING_SLOW;
}

bool pipeline_may_be_catching_up(const struct pipeline *pipeline)
{
	return pipeline->run_ns > pipeline->observed_ns + LONGEST_HEAD_START_NS &&
	       pipeline->media_ns > pipeline->observed_ns + LONGEST_HEAD_START_NS;
}

static bool has_other_stream(const struct cbt_snapshot *snapshot, int pid)
{
	CHILD_EACH(root, snapshot, NO_NODE)
		if (root->deadline_ns && root->duration.count && (!root->pid || root->pid == pid))
			return true;
	return false;
}

bool pipeline_speaks_for(const struct cbt_snapshot *snapshot, const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);

	VEC_EACH(pipeline, &snapshot->pipelines) {
		enum standing standing = pipeline_standing(pipeline);

		if (pipeline->pid != thread->pid || standing == STANDING_UNCLEAR ||
		    standing == STANDING_SLOW)
			continue;
		if (!pipeline->live && has_other_stream(snapshot, thread->pid))
			continue;
		/* Codecs and filters have ordinary threads that work for them. */
		if (!has_real_time_policy(&who))
			return true;
		VEC_EACH(stage, &pipeline->stages)
			if (stage->tid == thread->tid)
				return true;
	}
	return false;
}

struct long_text pipeline_rate_sentence(const struct pipeline *pipeline)
{
	const char *noun = pipeline_noun(pipeline);
	struct short_text rate = figure(pipeline_rate(pipeline));

	if (pipeline->kind != PIPELINE_OBS && !pipeline_has_rate(pipeline))
		return long_text("Too few %ss passed to give the stream's rate.", noun);
	if (pipeline->live && pipeline->frame_ns)
		return long_text("The stream runs at %s of %s %ss a second.", rate.text,
				 figure(pipeline_expected_rate(pipeline)).text, noun);
	if (pipeline->media_ns)
		return long_text("The stream runs at %s times real time, or %s %ss a second.",
				 figure(pipeline_speed(pipeline)).text, rate.text, noun);
	return long_text("The stream runs at %s %ss a second.", rate.text, noun);
}
