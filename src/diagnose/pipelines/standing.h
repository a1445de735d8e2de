/* Whether a pipeline keeps its rate, and the sentence that says so. */
#ifndef DIAGNOSE_PIPELINES_STANDING_H
#define DIAGNOSE_PIPELINES_STANDING_H

#include "diagnose/problem.h"

enum standing {
	STANDING_OFFLINE, /* it has no rate to keep */
	STANDING_UNCLEAR, /* too few frames, or no time stamps */
	STANDING_KEEPS_UP,
	STANDING_SLOW,	     /* but no stage is the cause: it may have been paused */
	STANDING_OVERLOADED, /* the costliest stage has no time to spare */
	STANDING_HELD_UP,    /* by the long calls of one stage, for part of the time */
	STANDING_LACKS_INPUT,
};
enum standing pipeline_standing(const struct pipeline *pipeline);

/* The source that waited longest for its input, in all or AT_ONCE; NULL if it has none. */
const struct pipeline_stage *slowest_source(const struct pipeline *pipeline, bool at_once);

/* The one whose calls outlasted a frame by most. */
const struct pipeline_stage *stage_with_most_overtime(const struct pipeline *pipeline);

/* It mostly sleeps, and nothing before it keeps time, or it writes: that sleep may do so. */
bool stage_may_set_pace(const struct pipeline *pipeline, const struct pipeline_stage *stage);

/* How many frames were due and did not come through. */
uint64_t pipeline_shortfall(const struct pipeline *pipeline);

/* Whether its process's pipeline tells all that this thread's own figures could. */
bool pipeline_speaks_for(const struct cbt_snapshot *snapshot, const struct thread_activity *thread);

/* "The stream runs at 10.2 of 30 frames a second." */
struct long_text pipeline_rate_sentence(const struct pipeline *pipeline);

/* One that nothing came out of, so that the stages after it are not known; or NULL. */
const struct pipeline_stage *find_plugged_queue(const struct pipeline *pipeline);

/* By the time stamps, more frames never came than a drifting clock explains. */
bool pipeline_misses_many(const struct pipeline *pipeline);

/* No frame passed for part of the run, and in the rest it ran ahead. */
bool pipeline_may_be_catching_up(const struct pipeline *pipeline);

/* Whether a viewer would see the stream stand still for that long. */
bool is_harmful_gap(const struct pipeline *pipeline, uint64_t ns);

#endif
