#include "collect/pipelines/counted.h"

#include <string.h>

static bool starts_with(const struct node *node, const char *start)
{
	return node->name && !strncmp(node->name, start, strlen(start));
}

/* Audio encoders have such a scope too, under another parent. */
static bool is_scope_of(const struct cbt_snapshot *snapshot, const struct node *node,
			enum frame_counter counter)
{
	if (counter == COUNTER_OF_RENDERING)
		return starts_with(node, "obs_graphics_thread(");
	if (counter != COUNTER_OF_ENCODER || !starts_with(node, "encode("))
		return false;
	while (node && !starts_with(node, "receive_video"))
		node = snapshot_node(snapshot, node->parent);
	return node;
}

static void take_times(struct cbt_snapshot *snapshot, struct pipeline_stage *stage,
		       const struct node *node)
{
	const struct node *root = snapshot_root_of(snapshot, node->id);

	stage->node = node->id;
	stage->name = stage->role == STAGE_ENCODES ? node->name : stage->name;
	stage->calls = node->duration.count;
	stage->own_ns = node->duration.sum;
	stage->cpu_ns = node->oncpu.sum;
	stage->blocked_ns = node->blocked_ns;
	stage->longest_ns = node->duration.max;
	VEC_EACH(thread, &snapshot->threads)
		if (thread->node == root->id)
			stage->tid = thread->tid;
}

static void add_stage(struct builder *builder, struct pipeline *pipeline,
		      const struct frame_count *count)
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
		.dropped = count->lost,
		.first_drop_ns = count->lost ? since_start(builder, count->first_lost_at) : 0,
	};
	VEC_EACH(node, &snapshot->nodes)
		if (node->pid == pipeline->pid && node->duration.sum > stage->own_ns &&
		    is_scope_of(snapshot, node, count->counter))
			take_times(snapshot, stage, node);
	VEC_EACH(thread, &snapshot->activity)
		if (thread->tid == stage->tid && !stage->samples.count)
			snapshot->out_of_memory |=
				!VEC_APPEND_ALL(&stage->samples, &thread->samples);
	/* A skipped or lagged frame is encoded too, as a copy of the one before. */
	if (count->counter == COUNTER_OF_ENCODER) {
		pipeline->frames = count->frames;
		pipeline->media_ns = count->frames * pipeline->frame_ns;
	}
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
		for (enum frame_counter counter = 0; counter <= COUNTER_OF_OUTPUT; counter++)
			VEC_EACH(count, &measured->frame_counts)
				if (count->pid == rendering->pid && count->counter == counter)
					add_stage(builder, pipeline, count);
	}
}
