#include "collect/pipelines/counted.h"

#include <string.h>
#include <sys/param.h>

#define ENCODER "encode("
#define GRAPHICS_THREAD "obs_graphics_thread("
#define VIDEO_THREAD "video_thread("

static bool starts_with(const struct node *node, const char *start)
{
	return node->name && !strncmp(node->name, start, strlen(start));
}

/* Audio encoders have scopes named like those of video, under another parent. */
static bool is_video_scope(const struct cbt_snapshot *snapshot, const struct node *node,
			   const char *start)
{
	if (!starts_with(node, start))
		return false;
	if (!starts_with(node, ENCODER))
		return true;
	while (node && !starts_with(node, "receive_video"))
		node = snapshot_node(snapshot, node->parent);
	return node;
}

static void take_times(struct cbt_snapshot *snapshot, struct pipeline_stage *stage,
		       const struct node *node)
{
	const struct node *root = snapshot_root_of(snapshot, node->id);

	stage->node = node->id;
	stage->name = starts_with(node, ENCODER) ? node->name : stage->name;
	stage->calls = node->duration.count;
	stage->own_ns = node->duration.sum;
	stage->cpu_ns = node->oncpu.sum;
	stage->blocked_ns = node->blocked_ns;
	stage->longest_ns = node->duration.max;
	VEC_EACH(thread, &snapshot->threads)
		if (thread->node == root->id)
			stage->tid = thread->tid;
}

/* Only the first stage of a counter gets its losses. NODE may be NULL. */
static void add_stage(struct builder *builder, struct pipeline *pipeline,
		      const struct frame_count *count, const struct node *node)
{
	static const enum stage_role roles[] = { STAGE_RENDERS, STAGE_ENCODES, STAGE_WRITES };
	static const char *const names[] = { "rendering", "the encoder", NULL };
	struct cbt_snapshot *snapshot = builder->snapshot;
	struct pipeline_stage *stage = NAMER_ADD(&builder->names, &pipeline->stages);

	if (!stage)
		return;
	*stage = (struct pipeline_stage){
		snapshot_text(snapshot, names[count->counter] ?: count->name),
		roles[count->counter],
		NO_NODE,
		/* It renders whether or not anything is recorded. */
		.active_ns = count->counter == COUNTER_OF_RENDERING ? snapshot->elapsed_ns : 0,
		.dropped = count->lost,
		.errors = count->errors,
		.first_drop_ns = count->lost ? since_start(builder, count->first_lost_at) : 0,
		.first_error_ns = count->errors ? since_start(builder, count->first_error_at) : 0,
	};
	if (node)
		take_times(snapshot, stage, node);
	/* One such call takes all the frames that are waiting. */
	if (node && starts_with(node, VIDEO_THREAD))
		stage->calls = MAX(stage->calls, count->frames);
	VEC_EACH(thread, &snapshot->activity)
		if (thread->tid == stage->tid && !stage->samples.count)
			snapshot->out_of_memory |=
				!VEC_APPEND_ALL(&stage->samples, &thread->samples);
}

static const struct node *find_costliest(const struct cbt_snapshot *snapshot, int pid,
					 const char *start)
{
	const struct node *found = NULL;

	VEC_EACH(node, &snapshot->nodes)
		if (node->pid == pid && node->duration.sum > (found ? found->duration.sum : 0) &&
		    is_video_scope(snapshot, node, start))
			found = node;
	return found;
}

/* They share one thread and one counter. The custom FFmpeg output has no scope of its own. */
static void add_encoders(struct builder *builder, struct pipeline *pipeline,
			 const struct frame_count *count)
{
	const struct cbt_snapshot *snapshot = builder->snapshot;
	const struct node *costliest = find_costliest(snapshot, pipeline->pid, ENCODER);

	add_stage(builder, pipeline, count,
		  costliest ?: find_costliest(snapshot, pipeline->pid, VIDEO_THREAD));
	VEC_EACH(node, &snapshot->nodes)
		if (costliest && node->pid == pipeline->pid && node->duration.sum &&
		    node->parent == costliest->parent && node != costliest &&
		    is_video_scope(snapshot, node, ENCODER))
			add_stage(builder, pipeline,
				  &(struct frame_count){ .counter = COUNTER_OF_ENCODER }, node);
	/* A skipped or lagged frame is encoded too, as a copy of the one before. */
	pipeline->frames = count->frames;
	pipeline->media_ns = count->frames * pipeline->frame_ns;
}

void build_counted_pipelines(struct builder *builder)
{
	const struct accumulator *measured = builder->recording->measured;
	struct cbt_snapshot *snapshot = builder->snapshot;

	VEC_EACH(rendering, &measured->frame_counts) {
		struct pipeline *pipeline =
			rendering->counter == COUNTER_OF_RENDERING
				? NAMER_ADD(&builder->names, &snapshot->pipelines)
				: NULL;

		if (!pipeline)
			continue;
		*pipeline = (struct pipeline){
			PIPELINE_OBS,	snapshot_text(snapshot, "video"),
			rendering->pid, snapshot_text(snapshot, "OBS renders by the clock"),
			MEDIA_VIDEO,	rendering->frame_ns,
			rendering->ns,	.run_ns = snapshot->elapsed_ns,
		};
		add_stage(builder, pipeline, rendering,
			  find_costliest(snapshot, rendering->pid, GRAPHICS_THREAD));
		VEC_EACH(count, &measured->frame_counts)
			if (count->pid == rendering->pid && count->counter == COUNTER_OF_ENCODER)
				add_encoders(builder, pipeline, count);
		VEC_EACH(count, &measured->frame_counts)
			if (count->pid == rendering->pid && count->counter == COUNTER_OF_OUTPUT)
				add_stage(builder, pipeline, count, NULL);
	}
}
