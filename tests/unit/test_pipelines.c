/* The verdict on a stream that passes through stages. */
#include "verdicts.h"

enum {
	CAMERA,
	ENCODER,
	OUTPUT
};

static struct pipeline *pipeline;

/* Three seconds of a live stream that keeps up, at 25 frames a second, in place of the audio. */
static struct pipeline_stage *add_pipeline(enum pipeline_kind kind)
{
	static const char *const names[] = { "camera", "encoder", "output" };
	static const enum stage_role roles[] = { STAGE_READS, STAGE_WORKS, STAGE_WRITES };

	audio()->period_ns = audio()->deadline_ns = 0;
	audio()->kind = NODE_STAGE;
	pipeline = VEC_ADD(&snapshot->pipelines);
	*pipeline =
		(struct pipeline){ kind,    "camera",  100,	  "it is", MEDIA_VIDEO,
				   40 * MS, 3000 * MS, 3000 * MS, 75,	   .run_ns = 3000 * MS };
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		*VEC_ADD(&pipeline->stages) =
			(struct pipeline_stage){ names[i], roles[i], NO_NODE, 7,
						 75,	   75 * MS,  75 * MS, .longest_ns = MS };
	return pipeline->stages.items;
}

static void slow_down(struct pipeline_stage *stage)
{
	pipeline->frames = stage->calls = 25;
	pipeline->media_ns = 1000 * MS;
	stage->own_ns = stage->cpu_ns = 2800 * MS;
}

static void a_stream_that_keeps_its_rate_is_clean(void **state)
{
	(void)state;
	add_pipeline(PIPELINE_GSTREAMER);
	assert_string_equal(judge(), "clean");
}

static void a_slide_show_is_cleared_only_at_full_speed(void **state)
{
	(void)state;
	add_pipeline(PIPELINE_GSTREAMER);
	pipeline->frames = 6;
	pipeline->frame_ns = 500 * MS;
	assert_string_equal(judge(), "clean");
	pipeline->observed_ns = pipeline->run_ns = 3400 * MS;
	assert_string_equal(judge(), "unknown");
}

static void a_slow_stage_is_named_with_its_frames(void **state)
{
	struct pipeline_stage *encoder = add_pipeline(PIPELINE_GSTREAMER) + ENCODER;

	(void)state;
	slow_down(encoder);
	*VEC_ADD(&encoder->samples) = (struct code_samples){ "libx264.so", NULL, 100 };
	assert_first("overload: encoder");
	assert_string_equal(
		first.summary,
		"The stream runs at 8.33 of 25 frames a second. encoder needs 112 ms for a "
		"frame of 40 ms, 100% of it in libx264.so.");
	assert_int_equal(first.count, 50);
	assert_non_null(strstr(first.advice, "resolution"));
}

static void a_camera_that_skips_frames_for_a_slow_stage_does_not_hide_it(void **state)
{
	(void)state;
	slow_down(add_pipeline(PIPELINE_FFMPEG) + ENCODER);
	pipeline->media_ns = pipeline->observed_ns;
	pipeline->missing = 50;
	assert_first("overload: encoder");
}

/* As an encoder's do when it flushes. Without its longest call it would keep up. */
static void a_stage_whose_calls_outlast_the_stream_is_named(void **state)
{
	struct pipeline_stage *encoder = add_pipeline(PIPELINE_FFMPEG) + ENCODER;

	(void)state;
	pipeline->observed_ns = pipeline->run_ns = 6000 * MS;
	encoder->own_ns = encoder->cpu_ns = 4000 * MS;
	encoder->longest_ns = encoder->overtime_ns = 1300 * MS;
	assert_first("overload: encoder");
	assert_non_null(strstr(first.summary, "needs 53.3 ms for a frame of 40 ms"));
}

static void a_stage_that_would_fit_with_a_core_needs_one(void **state)
{
	struct pipeline_stage *encoder = add_pipeline(PIPELINE_GSTREAMER) + ENCODER;

	(void)state;
	slow_down(encoder);
	encoder->cpu_ns = 500 * MS;
	assert_first("no_realtime: encoder");
	assert_null(strstr(first.advice, "SCHED_FIFO"));
}

static void a_codecs_threads_may_lack_a_core(void **state)
{
	struct pipeline_stage *encoder = add_pipeline(PIPELINE_FFMPEG) + ENCODER;
	struct thread_activity *worker = VEC_ADD(&snapshot->activity);
	struct call *slowest = VEC_ADD(&snapshot->slowest_calls);

	(void)state;
	slow_down(encoder);
	encoder->blocked_ns = encoder->own_ns;
	encoder->cpu_ns = 0;
	*worker = (struct thread_activity){ 100,
					    8,
					    .run_ns = 3000 * MS,
					    .observed_ns = 3000 * MS,
					    .cpu_ns = 700 * MS,
					    .ready_ns = 2100 * MS };
	*slowest = (struct call){ .node = audio()->id, .tid = encoder->tid };
	*VEC_ADD(&slowest->chain) = (struct wait_link){ { 100, .tid = 7 }, .state = LINK_ASLEEP };
	*VEC_ADD(&slowest->chain) = (struct wait_link){ { 100, .tid = 8 }, .state = LINK_READY };
	*VEC_ADD(&slowest->chain) = (struct wait_link){ .thread = { 200, 200, .comm = "game" } };
	set_fact("cpus", "1");
	assert_first("no_realtime: encoder");
	assert_non_null(
		strstr(first.summary, "75% of their working time, most often behind game."));
	/* Its own threads took the core. */
	slowest->chain.items[2].thread.pid = 100;
	assert_first("overload: encoder");
	/* All its threads together would need more than the machine has. */
	slowest->chain.items[2].thread.pid = 200;
	*VEC_ADD(&snapshot->activity) =
		(struct thread_activity){ 100, 9, .run_ns = 3000 * MS, .observed_ns = 3000 * MS,
					  .cpu_ns = 600 * MS };
	assert_first("overload: encoder");
}

static void a_transcode_is_never_behind(void **state)
{
	(void)state;
	slow_down(add_pipeline(PIPELINE_FFMPEG) + ENCODER);
	pipeline->live = NULL;
	assert_string_equal(judge(), "unknown");
	assert_true(is_unchecked("Nothing says"));
}

static void a_slow_stream_with_idle_stages_accuses_none(void **state)
{
	struct pipeline_stage *stages = add_pipeline(PIPELINE_FFMPEG);

	(void)state;
	pipeline->frames = 25;
	assert_string_equal(judge(), "unknown");
	stages[CAMERA].input_wait_ns = 2500 * MS;
	assert_first("waiting: camera");
}

static void a_stage_with_little_time_to_spare_is_a_risk(void **state)
{
	struct pipeline_stage *encoder = add_pipeline(PIPELINE_GSTREAMER) + ENCODER;

	(void)state;
	encoder->own_ns = encoder->cpu_ns = 2600 * MS;
	assert_string_equal(judge(), "at_risk");
	assert_string_equal(told(verdict.risks.items).text, "overload: encoder");
}

static void a_player_in_slow_motion_is_not_accused(void **state)
{
	struct pipeline_stage *stages = add_pipeline(PIPELINE_FFMPEG);

	(void)state;
	slow_down(&stages[ENCODER]);
	stages[ENCODER].own_ns = stages[ENCODER].cpu_ns = 1500 * MS;
	assert_first("overload: encoder");
	stages[OUTPUT].role = STAGE_WORKS;
	assert_string_equal(judge(), "unknown");
}

static void a_sleeping_stage_is_a_risk_only_if_the_source_keeps_time(void **state)
{
	struct pipeline_stage *stages = add_pipeline(PIPELINE_GSTREAMER);

	(void)state;
	stages[ENCODER].own_ns = stages[ENCODER].blocked_ns = 2600 * MS;
	assert_string_equal(judge(), "clean");
	stages[CAMERA].clock_ns = 250 * MS;
	assert_string_equal(judge(), "at_risk");
}

static void a_codec_that_mostly_waits_for_its_threads_is_a_risk(void **state)
{
	struct pipeline_stage *stages = add_pipeline(PIPELINE_FFMPEG);

	(void)state;
	stages[ENCODER].own_ns = stages[ENCODER].blocked_ns = 2600 * MS;
	assert_string_equal(judge(), "at_risk");
	assert_string_equal(verdict.risks.items[0].blame.name, "encoder");
	stages[OUTPUT].role = STAGE_WORKS;
	assert_string_equal(judge(), "clean");
}

static void steady_lateness_is_a_risk_until_frames_are_dropped(void **state)
{
	struct pipeline_stage *output = add_pipeline(PIPELINE_GSTREAMER) + OUTPUT;

	(void)state;
	output->late = 70;
	output->least_late_ns = output->most_late_ns = 200 * MS;
	assert_string_equal(judge(), "at_risk");
	output->dropped = 5;
	assert_first("chain: output");
}

static void obs_has_a_problem_for_each_stage_that_lost_frames(void **state)
{
	struct pipeline_stage *stages = add_pipeline(PIPELINE_OBS);

	(void)state;
	stages[CAMERA].role = STAGE_RENDERS;
	stages[CAMERA].dropped = 3;
	stages[OUTPUT].dropped = 20;
	assert_first("waiting: output");
	assert_int_equal(first.count, 20);
	assert_int_equal(verdict.problems.count, 2);
	assert_non_null(strstr(verdict.problems.items[1].summary, "3 frames lagged in rendering"));
}

static void a_late_call_of_obs_that_lost_no_frame_is_no_glitch(void **state)
{
	struct pipeline_stage *stages = add_pipeline(PIPELINE_OBS);

	(void)state;
	stages[ENCODER].role = STAGE_ENCODES;
	stages[ENCODER].node = 0;
	miss(CAUSE_CPU, NULL, NULL);
	judge();
	assert_int_equal(verdict.problems.count, 0);
	stages[ENCODER].dropped = 1;
	assert_string_equal(judge(), "glitched");
	assert_string_equal(first.kind, "slow_code");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_stream_that_keeps_its_rate_is_clean),
		TEST(a_slide_show_is_cleared_only_at_full_speed),
		TEST(a_slow_stage_is_named_with_its_frames),
		TEST(a_camera_that_skips_frames_for_a_slow_stage_does_not_hide_it),
		TEST(a_stage_whose_calls_outlast_the_stream_is_named),
		TEST(a_stage_that_would_fit_with_a_core_needs_one),
		TEST(a_codecs_threads_may_lack_a_core),
		TEST(a_transcode_is_never_behind),
		TEST(a_slow_stream_with_idle_stages_accuses_none),
		TEST(a_stage_with_little_time_to_spare_is_a_risk),
		TEST(a_player_in_slow_motion_is_not_accused),
		TEST(a_sleeping_stage_is_a_risk_only_if_the_source_keeps_time),
		TEST(a_codec_that_mostly_waits_for_its_threads_is_a_risk),
		TEST(steady_lateness_is_a_risk_until_frames_are_dropped),
		TEST(obs_has_a_problem_for_each_stage_that_lost_frames),
		TEST(a_late_call_of_obs_that_lost_no_frame_is_no_glitch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
