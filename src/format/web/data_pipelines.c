#include "format/web/data_pipelines.h"

#include "diagnose/pipelines/standing.h"
#include "format/text/pipelines.h"

static void write_stage(struct emitter *json, const struct cbt_snapshot *snapshot,
			const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	emit_object_item(json, NULL);
	emit_text_item(json, "name", stage->name);
	emit_unsigned_item(json, "calls", stage->calls);
	emit_unsigned_item(json, "frameCost", stage_frame_cost(pipeline, stage));
	emit_real_item(json, "busy", stage_share(pipeline, stage));
	emit_unsigned_item(json, "longest", stage->longest_ns);
	emit_text_item(json, "notes", stage_notes(snapshot, pipeline, stage).text);
	emit_bool_item(json, "misses", stage->late || stage->dropped);
	emit_close(json, '}');
}

/* A zero for what the framework does not count would clear it wrongly. */
static void write_miss(struct emitter *json, const char *name, uint64_t frames, bool is_counted)
{
	if (!frames && !is_counted)
		return;
	emit_array_item(json, NULL);
	emit_text_item(json, NULL, name);
	emit_unsigned_item(json, NULL, frames);
	emit_close(json, ']');
}

static void write_misses(struct emitter *json, const struct pipeline *pipeline)
{
	bool is_obs = pipeline->kind == PIPELINE_OBS;

	emit_array_item(json, "misses");
	write_miss(json, "Late", pipeline_late(pipeline), pipeline->kind == PIPELINE_GSTREAMER);
	write_miss(json, "Dropped", pipeline_dropped(pipeline), pipeline->kind != PIPELINE_FFMPEG);
	write_miss(json, "Lagged", pipeline_lagged(pipeline), is_obs);
	write_miss(json, "Skipped", pipeline_skipped(pipeline), is_obs);
	emit_close(json, ']');
}

static const char *rate_tone(const struct pipeline *pipeline)
{
	switch (pipeline_standing(pipeline)) {
	case STANDING_KEEPS_UP:
		return "good";
	case STANDING_SLOW:
		return "warning";
	case STANDING_OVERLOADED:
	case STANDING_HELD_UP:
	case STANDING_LACKS_INPUT:
		return "bad";
	default:
		return "";
	}
}

static void write_pipeline(struct emitter *json, const struct cbt_snapshot *snapshot,
			   const struct pipeline *pipeline)
{
	emit_object_item(json, NULL);
	emit_text_item(json, "framework", pipeline_titles[pipeline->kind]);
	emit_signed_item(json, "pid", pipeline->pid);
	emit_text_item(json, "live", pipeline->live);
	emit_text_item(json, "noun", pipeline_noun(pipeline));
	emit_real_item(json, "rate", pipeline_rate(pipeline));
	emit_real_item(json, "expectedRate", pipeline->live ? pipeline_expected_rate(pipeline) : 0);
	emit_real_item(json, "speed", pipeline_speed(pipeline));
	emit_text_item(json, "tone", rate_tone(pipeline));
	write_misses(json, pipeline);
	emit_array_item(json, "stages");
	VEC_EACH(stage, &pipeline->stages)
		write_stage(json, snapshot, pipeline, stage);
	emit_close(json, ']');
	emit_close(json, '}');
}

void data_pipelines(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot)
{
	emit_array_item(json, key);
	VEC_EACH(pipeline, &snapshot->pipelines)
		write_pipeline(json, snapshot, pipeline);
	emit_close(json, ']');
}
