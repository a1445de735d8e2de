#include "frameworks/obs_frames.h"

#include "base/clock.h"
#include "binary/getter.h"

#include <string.h>

/* An encoder that takes longer over a frame is taken to have been stopped. */
#define LONGEST_FRAME_NS (5 * SECOND)
#define DRAINING_NS (2 * SECOND)
#define OUTPUT_ENDS "Output '%s': stopping"
#define ENCODING_ENDS "Video stopped, number of skipped frames due to encoding lag: %ld/%ld"

enum getter_name {
	FRAME_INTERVAL,
	RENDERED,
	LAGGED,
	VIDEO,
	ENCODED,
	SKIPPED,
	IS_ACTIVE,
	OUTPUT_NAME,
	DROPPED,
	GETTERS
};

static const char *const getter_names[GETTERS] = {
	"obs_get_frame_interval_ns",	 "obs_get_total_frames",
	"obs_get_lagged_frames",	 "obs_get_video",
	"video_output_get_total_frames", "video_output_get_skipped_frames",
	"video_output_active",		 "obs_output_get_name",
	"obs_output_get_frames_dropped",
};

_Static_assert(ARRAY_LENGTH(((struct obs_frames *)0)->getters) == GETTERS, "each has a place");

static size_t read_memory(const void *process, uint64_t address, void *buffer, size_t size)
{
	return process_read(process, address, buffer, size);
}

static void give_up(struct framework_use *use, enum getter_name name)
{
	((struct obs_frames *)use->state)->has_failed = true;
	plan_note(
		use->plan, true,
		"this version of OBS has an unknown %s, so its lagged, skipped and dropped frames "
		"are not counted: only its scopes are judged",
		getter_names[name]);
}

static bool get(struct framework_use *use, enum getter_name name, uint64_t argument,
		uint64_t *result)
{
	struct getter getter = { &use->process->mappings, read_memory, .context = use->process };
	const struct obs_frames *obs = use->state;
	enum getter_state state = getter_evaluate(&getter, obs->getters[name], argument, result);

	/* The rest can be done without; and an output that was freed may lead anywhere. */
	if (state == GETTER_DOES_MORE && name < IS_ACTIVE)
		give_up(use, name);
	return state == GETTER_RETURNED;
}

static bool find_getters(struct framework_use *use)
{
	struct obs_frames *obs = use->state;

	VEC_EACH(mapping, &use->process->mappings) {
		if (obs->getters[0] || mapping->gone || !use_is_provided_by(use, mapping->module))
			continue;
		for (enum getter_name name = 0; name < GETTERS && !obs->has_failed; name++) {
			struct code_address getter =
				use_find_function(use, mapping->module, getter_names[name]);

			obs->getters[name] = mapping->bias + getter.address;
			if (!getter.module)
				give_up(use, name);
		}
	}
	return obs->getters[0] && !obs->has_failed;
}

static void read_name(struct framework_use *use, uint64_t output, char name[STAGE_NAME_SIZE])
{
	uint64_t address;

	memset(name, 0, STAGE_NAME_SIZE);
	if (output && get(use, OUTPUT_NAME, output, &address))
		process_read(use->process, address, name, STAGE_NAME_SIZE - 1);
}

void obs_frames_add_output(struct framework_use *use, const uint64_t *args)
{
	struct obs_frames *obs = use->state;
	struct obs_output output = { .address = args[0] };

	if (!find_getters(use))
		return;
	read_name(use, output.address, output.name);
	for (size_t i = 0; i < MOST_OBS_OUTPUTS; i++)
		if (obs->outputs[i].address == output.address &&
		    !strcmp(obs->outputs[i].name, output.name))
			return;
	obs->outputs[obs->next_output++ % MOST_OBS_OUTPUTS] = output;
}

/* A counter that has fallen was reset, as at the start of a recording. */
static void add_gain(struct frame_count *count, struct obs_counter *counter, uint32_t frames,
		     uint32_t lost)
{
	if (frames < counter->frames || lost < counter->lost)
		counter->frames = counter->lost = 0;
	if (counter->is_known) {
		count->frames += frames - counter->frames;
		count->lost += lost - counter->lost;
	}
	if (count->lost && !count->first_lost_at)
		count->first_lost_at = now_ns();
	*counter = (struct obs_counter){ frames, lost, true };
}

static void report(struct framework_use *use, struct frame_count count, enum frame_counter counter)
{
	count.pid = use->process->pid;
	count.counter = counter;
	use->plan->out_of_memory |= !VEC_APPEND(&use->plan->frame_counts, &count, 1);
}

static void count_dropped(struct framework_use *use, struct obs_output *output)
{
	struct frame_count count = { 0 };
	uint64_t dropped;

	read_name(use, output->address, count.name);
	if (!*count.name || strcmp(count.name, output->name) != 0) {
		*output = (struct obs_output){ 0 };
		return;
	}
	if (!get(use, DROPPED, output->address, &dropped) || (int32_t)dropped < 0)
		return;
	add_gain(&count, &output->counter, 0, dropped);
	report(use, count, COUNTER_OF_OUTPUT);
}

/* When the last encoder stops, its backlog is thrown away, and counted after OBS has logged. */
static bool is_draining(struct framework_use *use, uint64_t video, uint64_t now)
{
	struct obs_frames *obs = use->state;
	uint64_t is_active;

	if (get(use, IS_ACTIVE, video, &is_active) && (uint8_t)is_active)
		obs->active_at = now;
	return obs->active_at != now && now - obs->active_at < DRAINING_NS;
}

static bool was_idle(const struct obs_frames *obs, uint64_t now)
{
	return now - obs->encoded_at > LONGEST_FRAME_NS &&
	       (!obs->active_at || obs->active_at != obs->read_at);
}

static void forget_rendering(struct obs_frames *obs)
{
	obs->rendered = (struct frame_count){ .frame_ns = obs->rendered.frame_ns };
}

static void report_rendering(struct framework_use *use)
{
	report(use, ((struct obs_frames *)use->state)->rendered, COUNTER_OF_RENDERING);
	forget_rendering(use->state);
}

/* An encoder outlasts its output a little. What lags meanwhile counts only if it goes on. */
static void report_progress(struct framework_use *use, struct frame_count encoder, uint64_t now)
{
	struct obs_frames *obs = use->state;
	bool may_be_ending = now < obs->output_ended_at + DRAINING_NS;
	uint64_t pending = may_be_ending ? obs->rendered.lost : 0;

	obs->rendered.lost -= pending;
	report_rendering(use);
	obs->rendered.lost = pending;
	report(use, encoder, COUNTER_OF_ENCODER);
	if (!may_be_ending)
		obs->encoded_at = now;
}

void obs_frames_count(struct framework_use *use)
{
	struct obs_frames *obs = use->state;
	uint64_t now = now_ns(), rendered, lagged, video, encoded, skipped;
	struct frame_count encoder = { 0 };

	if (!find_getters(use) || !get(use, FRAME_INTERVAL, 0, &obs->rendered.frame_ns) ||
	    !get(use, RENDERED, 0, &rendered) || !get(use, LAGGED, 0, &lagged) ||
	    !get(use, VIDEO, 0, &video) || !get(use, ENCODED, video, &encoded) ||
	    !get(use, SKIPPED, video, &skipped))
		return;
	/* Frames that lag while an encoder works on its first belong to the recording. */
	if (was_idle(obs, now))
		forget_rendering(obs);
	obs->rendered.ns += obs->read_at ? now - obs->read_at : 0;
	obs->read_at = now;
	add_gain(&obs->rendered, &obs->rendering, rendered, lagged);
	add_gain(&encoder, &obs->encoder, encoded, skipped);
	if (!is_draining(use, video, now)) {
		obs->encoder_at_work = obs->encoder;
		if (encoder.frames || encoder.lost)
			report_progress(use, encoder, now);
	}
	for (size_t i = 0; i < MOST_OBS_OUTPUTS; i++)
		if (obs->outputs[i].address)
			count_dropped(use, &obs->outputs[i]);
}

/* OBS counts an output's lagged frames from here on. */
void obs_frames_start_output(struct framework_use *use, const uint64_t *args, uint64_t result)
{
	struct obs_frames *obs = use->state;
	bool is_first = was_idle(obs, now_ns());

	(void)result;
	obs->output_ended_at = 0;
	obs_frames_add_output(use, args);
	obs_frames_count(use);
	if (is_first)
		forget_rendering(obs);
}

void obs_frames_stop_output(struct framework_use *use, const uint64_t *args)
{
	struct frame_count count = { .errors = 1, .first_error_at = now_ns() };
	const struct obs_frames *obs = use->state;

	if (!(int)args[1] || !find_getters(use))
		return;
	read_name(use, args[0], count.name);
	if (!*count.name)
		return;
	report(use, count, COUNTER_OF_OUTPUT);
	/* It is part of a pipeline even if it never got a frame. */
	report(use, (struct frame_count){ .frame_ns = obs->rendered.frame_ns },
	       COUNTER_OF_RENDERING);
}

/* The counters run on at once, so only the log has them as they stood at the end. */
void obs_frames_read_log(struct framework_use *use, const uint64_t *args)
{
	struct obs_frames *obs = use->state;
	struct frame_count encoder = { 0 };
	char format[sizeof(ENCODING_ENDS)] = "";
	bool was_at_work = !was_idle(obs, now_ns());

	process_read(use->process, args[0], format, sizeof(format) - 1);
	if (!strcmp(format, OUTPUT_ENDS) && was_at_work) {
		obs_frames_count(use);
		report_rendering(use);
		obs->encoded_at = 0;
		obs->output_ended_at = now_ns();
	} else if (!strcmp(format, ENCODING_ENDS) && obs->encoder_at_work.is_known &&
		   args[2] >= obs->encoder_at_work.frames) {
		add_gain(&encoder, &obs->encoder_at_work, args[2], args[1]);
		report(use, encoder, COUNTER_OF_ENCODER);
	}
}
