#include "collect/pipelines/build.h"

#include "collect/code_samples.h"
#include "collect/pipelines/counted.h"
#include "collect/pipelines/flow.h"
#include "collect/pipelines/rate.h"
#include "model/meaning.h"

#include <sys/param.h>

#define LONGEST_AUDIO_BLOCK_NS (30 * MILLISECOND) /* of the usual codecs */

static void complete_stage(const struct builder *builder, const struct layout *layout,
			   struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;

	measure_stage_flow(builder, layout, stage);
	figures->late -= MIN(figures->late, figures->dropped);
	VEC_EACH(sign, &builder->recording->live_signs)
		if (sign->instance == stage->facts->entry.instance)
			stage_count_sleep_as(figures, &figures->clock_ns);
	sort_code_samples(&figures->samples);
}

/* GStreamer says what a buffer holds only in private data, so names and the rate must tell. */
static enum media guess_media(const struct pipeline *pipeline)
{
	unsigned purposes = 0;

	VEC_EACH(stage, &pipeline->stages)
		purposes |= 1U << name_purpose(stage->name);
	if (!(purposes & 1U << PURPOSE_AUDIO) &&
	    (purposes & 1U << PURPOSE_VIDEO || pipeline->frame_ns > LONGEST_AUDIO_BLOCK_NS))
		return MEDIA_VIDEO;
	if (is_frame_period(pipeline->frame_ns))
		return MEDIA_VIDEO;
	return purposes & 1U << PURPOSE_AUDIO && !(purposes & 1U << PURPOSE_VIDEO) ? MEDIA_AUDIO
										   : MEDIA_UNKNOWN;
}

static void note_live_sign(struct builder *builder, struct pipeline *pipeline,
			   const struct known_stage *stage)
{
	bool is_live_source =
		stage->figures.role == STAGE_READS && stage->facts->traits & STAGE_KEEPS_TIME;
	/* A queue's thread also waits in the sink behind it, for the end of the stream. */
	bool keeps_time = stage->waited_for_clock && (stage->figures.role != STAGE_QUEUES ||
						      stage->facts->traits & STAGE_JOINS_INPUTS);

	if (!pipeline->live && (is_live_source || keeps_time))
		pipeline->live = snapshot_text(
			builder->snapshot,
			long_text(is_live_source ? "%s is a live source" : "%s keeps time",
				  stage->figures.name)
				.text);
	VEC_EACH(sign, &builder->recording->live_signs)
		if (!pipeline->live && pipeline->kind == PIPELINE_FFMPEG &&
		    sign->pid == pipeline->pid)
			pipeline->live = snapshot_text(builder->snapshot, sign->evidence);
}

static void take_stages(struct builder *builder, struct pipeline *pipeline, struct layout *layout,
			const struct known_stage *leader)
{
	size_t deepest = 0;

	VEC_EACH(stage, &layout->stages)
		deepest = MAX(deepest, stage->depth);
	for (size_t depth = 0; depth <= deepest; depth++) {
		VEC_EACH(stage, &layout->stages) {
			if (stage->depth != depth || layout_leader(stage) != leader)
				continue;
			complete_stage(builder, layout, stage);
			note_live_sign(builder, pipeline, stage);
			if (VEC_APPEND(&pipeline->stages, &stage->figures, 1))
				stage->figures.samples = (code_sample_list){ 0 };
			else
				builder->snapshot->out_of_memory = true;
		}
	}
}

/* As the tree does. Names are interned, so equal ones are one pointer. */
static void number_namesakes(struct cbt_snapshot *snapshot, struct pipeline *pipeline)
{
	VEC_EACH(stage, &pipeline->stages) {
		const struct node *node = snapshot_node(snapshot, stage->node);
		size_t namesakes = 0;

		VEC_EACH(other, &pipeline->stages)
			namesakes += snapshot_node(snapshot, other->node)->name == node->name;
		if (namesakes > 1)
			stage->name =
				snapshot_text(snapshot, long_text("%s%s", node->name,
								  node_owner(snapshot, node).text)
								.text);
	}
}

static uint64_t overtime_of(const struct node *node, const struct pipeline_stage *stage,
			    uint64_t frame_ns)
{
	uint64_t overtime = 0;

	VEC_EACH(bin, &node->duration.bins) {
		uint64_t call_ns = MIN(bin->value, stage->longest_ns);

		if (frame_ns && call_ns > frame_ns)
			overtime += bin->count * (call_ns - frame_ns);
	}
	return overtime;
}

static void add_pipeline(struct builder *builder, struct layout *layout,
			 const struct known_stage *leader)
{
	struct cbt_snapshot *snapshot = builder->snapshot;
	uint64_t given = builder->recording->options->period_ns;
	struct pipeline pipeline = {
		leader->call < CALL_DEMUXER ? PIPELINE_GSTREAMER : PIPELINE_FFMPEG,
		.pid = (int)leader->facts->entry.pid,
		.observed_ns = snapshot->elapsed_ns,
		.run_ns = snapshot->elapsed_ns,
	};

	take_stages(builder, &pipeline, layout, leader);
	/* Before any number, so that it stays the same when its source is made anew. */
	pipeline.name = pipeline.stages.count ? pipeline.stages.items[0].name : NULL;
	number_namesakes(snapshot, &pipeline);
	if (!measure_pipeline_rate(&pipeline, layout, leader) && pipeline.stages.count &&
	    pipeline.kind == PIPELINE_FFMPEG)
		pipeline.frames = costliest_stage(&pipeline)->calls;
	if (given) {
		pipeline.frame_ns = given;
		pipeline.live = snapshot_text(snapshot, "--period says so");
	}
	VEC_EACH(stage, &pipeline.stages)
		stage->overtime_ns =
			overtime_of(snapshot_node(snapshot, stage->node), stage, pipeline.frame_ns);
	pipeline.media = pipeline.media ?: guess_media(&pipeline);
	if (pipeline.frames && VEC_APPEND(&snapshot->pipelines, &pipeline, 1))
		return;
	snapshot->out_of_memory |= pipeline.frames > 0;
	pipeline_free(&pipeline);
}

static bool run_side_by_side(const struct pipeline_stage *a, const struct pipeline_stage *b)
{
	int64_t from = MAX(a->active_from_ns, b->active_from_ns);
	int64_t to = MIN(a->active_from_ns + (int64_t)a->active_ns,
			 b->active_from_ns + (int64_t)b->active_ns);

	return to - from > (int64_t)MIN(a->active_ns, b->active_ns) / 2;
}

static bool is_name_taken(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline)
{
	for (const struct pipeline *other = snapshot->pipelines.items; other < pipeline; other++)
		if (other->name == pipeline->name &&
		    run_side_by_side(other->stages.items, pipeline->stages.items))
			return true;
	return false;
}

/* One that takes an earlier one's place, as for the next file, keeps its name and its metrics. */
static void number_pipelines(struct cbt_snapshot *snapshot)
{
	VEC_EACH(pipeline, &snapshot->pipelines) {
		const char *name = pipeline->name;

		for (size_t number = 2;
		     !snapshot->out_of_memory && is_name_taken(snapshot, pipeline); number++)
			pipeline->name = snapshot_text(snapshot,
						       long_text("%.200s #%zu", name, number).text);
	}
}

void build_pipelines(struct builder *builder)
{
	struct layout layout = layout_find(builder);

	VEC_EACH(stage, &layout.stages)
		if (!stage->joined)
			add_pipeline(builder, &layout, stage);
	layout_free(&layout);
	number_pipelines(builder->snapshot);
	build_counted_pipelines(builder);
}
