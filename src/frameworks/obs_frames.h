/* OBS's own counts of lagged, skipped and dropped frames, read as its getters would read them. */
#ifndef FRAMEWORKS_OBS_FRAMES_H
#define FRAMEWORKS_OBS_FRAMES_H

#include "frameworks/use.h"

#define MOST_OBS_OUTPUTS 8

/* Two counters as they last stood. */
struct obs_counter {
	uint32_t frames, lost;
	bool is_known;
};

struct obs_output {
	uint64_t address;
	char name[STAGE_NAME_SIZE];
	struct obs_counter counter;
};

/* A use's state. */
struct obs_frames {
	struct obs_counter rendering, encoder;
	struct obs_counter
		encoder_at_work; /* as of the last reading before its backlog was dropped */
	struct obs_output outputs[MOST_OBS_OUTPUTS];
	size_t next_output;
	/* Rendering counts only while frames are encoded, which the next encoded frame shows. */
	struct frame_count rendered;
	uint64_t read_at, encoded_at, active_at, output_ended_at;
	uint64_t getters[9]; /* their addresses in memory */
	bool has_failed;
};

/* ARGS begin with an output. */
void obs_frames_add_output(struct framework_use *use, const uint64_t *args);
void obs_frames_start_output(struct framework_use *use, const uint64_t *args, uint64_t result);
/* Then comes the reason, which is 0 if the user stopped it. */
void obs_frames_stop_output(struct framework_use *use, const uint64_t *args);
/* ARGS are the format of a line of its log, and the first two values. */
void obs_frames_read_log(struct framework_use *use, const uint64_t *args);
void obs_frames_count(struct framework_use *use);

#endif
