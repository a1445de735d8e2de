/* A stream that passes through stages, with queues between them, and whether it keeps its rate. */
#ifndef MODEL_PIPELINE_H
#define MODEL_PIPELINE_H

#include "model/activity.h"

#define HALT_NS 1000000000ULL
#define FAST_FORWARD 1.5 /* times its rate; a stream that catches up stays below that */

enum pipeline_kind {
	PIPELINE_GSTREAMER,
	PIPELINE_FFMPEG,
	PIPELINE_OBS,
	PIPELINE_KINDS
};

enum media {
	MEDIA_UNKNOWN,
	MEDIA_VIDEO,
	MEDIA_AUDIO,
	MEDIA_KINDS
};

enum stage_role {
	STAGE_WORKS,
	STAGE_READS,   /* the stream comes from outside here */
	STAGE_QUEUES,  /* one thread fills it, and another empties it */
	STAGE_WRITES,  /* the stream leaves here */
	STAGE_RENDERS, /* OBS calls the frames that this loses lagged, */
	STAGE_ENCODES, /* and these skipped */
	STAGE_ROLES
};

/* The spellings that JSON uses, and those for sentences. */
extern const char *const pipeline_kind_names[PIPELINE_KINDS],
	*const pipeline_titles[PIPELINE_KINDS];
extern const char *const media_names[MEDIA_KINDS], *const stage_role_names[STAGE_ROLES];

struct pipeline_stage {
	const char *name;
	enum stage_role role;
	int node; /* or NO_NODE */
	int tid;  /* of its latest call, or 0 */
	uint64_t calls;
	uint64_t own_ns, cpu_ns, blocked_ns; /* the first holds the others, and waits for a core */
	uint64_t longest_ns;		     /* of one call */
	uint64_t overtime_ns;		     /* by how much its calls outlasted a frame, in all */

	/* Elements come and go. All are 0 where only the pipeline's are known. */
	int64_t active_from_ns;
	uint64_t active_ns;
	uint64_t media_ns; /* how much of the stream it handled */

	/* These waits are not its own time. */
	uint64_t input_wait_ns, longest_input_wait_ns;
	uint64_t full_ns; /* of the stage before it, for room */
	uint64_t clock_ns;

	uint64_t held_ns,
		most_held_ns; /* how much of the stream a queue held; the first is a mean */
	uint64_t late, least_late_ns, most_late_ns; /* of frames that it passed on all the same */
	uint64_t
		breaks; /* frames that reached it with the mark that some before them are missing */
	uint64_t requests; /* how often the program asked this sink for a frame */
	uint64_t dropped, errors;
	int64_t first_drop_ns, first_error_ns;
	code_sample_list samples;
};

struct pipeline {
	enum pipeline_kind kind;
	const char *name;
	int pid;
	const char *live; /* why it must keep time, as a clause; NULL if nothing says so */
	enum media media;
	uint64_t frame_ns; /* how much of the stream a frame is; 0 for unknown */

	/* At one place in the pipeline, from its first frame to its last and without pauses. */
	uint64_t observed_ns, media_ns;
	uint64_t frames;
	uint64_t missing; /* by the time stamps, before that place */
	uint64_t longest_gap_ns;
	uint64_t run_ns; /* the length of its run: a merged snapshot has several */

	VEC(struct pipeline_stage) stages; /* in the order of the stream */
};

void pipeline_free(struct pipeline *pipeline);

/* Frames a second: those that came through, and those that are due. 0 for unknown. */
double pipeline_rate(const struct pipeline *pipeline);
double pipeline_expected_rate(const struct pipeline *pipeline);
/* How fast its time stamps advance, where 1 is real time. */
double pipeline_speed(const struct pipeline *pipeline);

/* One frame tells nothing of a rate, and nor do a few in one burst. */
bool pipeline_has_rate(const struct pipeline *pipeline);

/* A program on FFmpeg that keeps time and writes nothing. Its user may set any speed. */
bool pipeline_is_player(const struct pipeline *pipeline);

/* After so long without a frame it stands still. */
uint64_t pipeline_halt_time(const struct pipeline *pipeline);

/* Sums over its stages. The first holds the other three. */
uint64_t pipeline_lost(const struct pipeline *pipeline);
uint64_t pipeline_lagged(const struct pipeline *pipeline);
uint64_t pipeline_skipped(const struct pipeline *pipeline);
uint64_t pipeline_dropped(const struct pipeline *pipeline);
uint64_t pipeline_late(const struct pipeline *pipeline);

/* "frame", or "buffer" for audio. */
const char *pipeline_noun(const struct pipeline *pipeline);

/* The one with the most own time; NULL if it has none. */
const struct pipeline_stage *costliest_stage(const struct pipeline *pipeline);

/* The first to post an error, since those before it then fail too; NULL if none did. */
const struct pipeline_stage *failed_stage(const struct pipeline *pipeline);

/* The first that the stream reaches with recurring breaks, which no drop explains; or NULL. */
const struct pipeline_stage *broken_stage(const struct pipeline *pipeline);

/* Takes its sleeps out of its own time, and adds them to WAIT_NS, which is one of its waits. */
void stage_count_sleep_as(struct pipeline_stage *stage, uint64_t *wait_ns);

uint64_t stage_active_time(const struct pipeline *pipeline, const struct pipeline_stage *stage);

/* The own time of all stages on STAGE's thread, and of STAGE alone, as shares of that time. */
double stage_thread_share(const struct pipeline *pipeline, const struct pipeline_stage *stage);
double stage_share(const struct pipeline *pipeline, const struct pipeline_stage *stage);

/* Its own time for each of the stream's frames. */
uint64_t stage_frame_cost(const struct pipeline *pipeline, const struct pipeline_stage *stage);

#endif
