#include "collect/pipelines/layout.h"

#include "collect/code_samples.h"
#include "model/figures.h"

#include <sys/param.h>

#define BUSY_SHARE 0.25

struct search {
	struct builder *builder;
	struct layout *layout;
	struct known_stage *of_node[MAX_NODES];
};

struct known_stage *layout_leader(struct known_stage *stage)
{
	while (stage->joined)
		stage = stage->joined;
	return stage;
}

static void join(struct known_stage *one, struct known_stage *other)
{
	if (layout_leader(one) != layout_leader(other))
		layout_leader(other)->joined = layout_leader(one);
}

static struct known_stage *find_stage(const struct layout *layout, uint32_t pid, uint64_t instance)
{
	VEC_EACH(stage, &layout->stages)
		if (stage->facts->entry.pid == pid && stage->facts->entry.instance == instance)
			return stage;
	return NULL;
}

static enum stage_role role_of(const struct node_facts *facts, enum stage_call call)
{
	if (facts->traits & STAGE_QUEUES_FRAMES)
		return STAGE_QUEUES;
	if (facts->traits & STAGE_IS_SOURCE || call == CALL_DEMUXER)
		return STAGE_READS;
	return facts->traits & STAGE_IS_SINK || call == CALL_MUXER ? STAGE_WRITES : STAGE_WORKS;
}

/* A stage that runs under several callbacks has several nodes. */
static void add_node(struct search *search, uint32_t id, enum stage_call call)
{
	const struct node_facts *facts = &search->builder->recording->nodes.items[id];
	const struct node *node =
		snapshot_node(search->builder->snapshot, search->builder->node_ids[id]);
	struct layout *layout = search->layout;
	struct known_stage *stage = find_stage(layout, facts->entry.pid, facts->entry.instance);
	struct pipeline_stage *figures;

	/* What a graph takes beside its filters is too little to list for each. */
	VEC_EACH(other, &layout->stages)
		if (call == CALL_GRAPH_END && other->call == call &&
		    other->facts->entry.pid == facts->entry.pid)
			stage = other;
	if (!stage) {
		stage = &layout->stages.items[layout->stages.count++];
		*stage = (struct known_stage){ facts, call,
					       .figures = { node->name, role_of(facts, call),
							    .node = node->id } };
	}
	search->of_node[id] = stage;
	figures = &stage->figures;
	figures->tid = facts->entry.tid ? (int)facts->entry.tid : figures->tid;
	figures->calls += node->duration.count;
	figures->own_ns += node->duration.sum;
	figures->cpu_ns += node->oncpu.sum;
	figures->blocked_ns += node->blocked_ns;
	figures->longest_ns = MAX(figures->longest_ns, node->duration.max);
}

static void add_link(struct search *search, const struct tally_key *key, const struct total *total)
{
	struct known_stage *stage = search->of_node[key->node];
	struct known_stage *other = find_stage(search->layout, stage->facts->entry.pid, key->value);
	struct link link = { other, stage, key->detail, total, key->what };

	if (other)
		join(other, stage);
	if (other && key->detail == FACT_PULL)
		link = (struct link){ stage, other, FACT_PULL, total, key->what };
	search->builder->snapshot->out_of_memory |= !VEC_APPEND(&search->layout->links, &link, 1);
}

/* An element's error may show both in a syscall and in a message. */
static void add_errors(struct pipeline_stage *figures, uint64_t count, int64_t first_ns)
{
	figures->first_error_ns =
		figures->errors ? MIN(figures->first_error_ns, first_ns) : first_ns;
	figures->errors = MAX(figures->errors, count);
}

static void add_fact(struct search *search, const struct tally_key *key, const struct total *total)
{
	struct known_stage *stage = search->of_node[key->node];
	struct pipeline_stage *figures = &stage->figures;
	const struct cbt_hist *time = &total->duration;

	switch (key->detail) {
	case FACT_INPUT_WAIT:
		figures->input_wait_ns += time->sum;
		figures->longest_input_wait_ns = MAX(figures->longest_input_wait_ns, time->max);
		break;
	case FACT_FULL_WAIT:
		figures->full_ns += time->sum;
		break;
	case FACT_CLOCK_WAIT:
		figures->clock_ns += time->sum;
		stage->waited_for_clock = true;
		break;
	case FACT_PAUSE:
		break;
	case FACT_LATE:
		figures->late += total->count;
		figures->least_late_ns = time->min;
		figures->most_late_ns = time->max;
		break;
	case FACT_DROP:
		figures->dropped += total->count;
		figures->first_drop_ns = since_start(search->builder, total->first_at);
		break;
	case FACT_BREAK:
	case FACT_DAMAGE: /* one loss may show both in a packet and in its frame */
		figures->breaks = MAX(figures->breaks, total->count);
		break;
	case FACT_ERROR:
		add_errors(figures, total->count, since_start(search->builder, total->first_at));
		break;
	case FACT_FAILED_IO:
		add_errors(figures, 1, since_start(search->builder, total->first_at));
		break;
	case FACT_TAKE:
		figures->requests += total->count;
		break;
	case FACT_FLUSH:
		stage->flush = time;
		break;
	case FACT_OTHER_SPEED:
		stage->other_speed = time;
		break;
	case FACT_CUT_SHORT:
		stage->uncut_frame_ns = time->max;
		break;
	case FACT_HELD:
		figures->held_ns = time->sum / MAX(time->count, 1);
		figures->most_held_ns = time->max;
		break;
	default:
		add_link(search, key, total);
	}
}

static void add_totals(struct search *search)
{
	struct builder *builder = search->builder;
	const struct table *totals = &builder->recording->measured->totals;

	TABLE_EACH(const struct total, total, totals) {
		const struct tally_key *key = table_key(total);

		if (search->of_node[key->node] && key->type == TALLY_STAGE)
			add_fact(search, key, total);
		else if (search->of_node[key->node] && key->type == TALLY_LEAF)
			search->of_node[key->node]->samples += total->count;
	}
	TABLE_EACH(const struct total, total, totals) {
		const struct tally_key *key = table_key(total);
		struct known_stage *stage = search->of_node[key->node];

		if (stage && key->type == TALLY_LEAF)
			add_code_samples(builder, &stage->figures.samples, key->stack, total->count,
					 ratio(stage->figures.cpu_ns,
					       builder->snapshot->elapsed_ns) > BUSY_SHARE
						 ? stage->samples
						 : 0);
	}
}

/* FFmpeg's stages do not call one another: a process has one pipeline, in the usual order. */
static void order_stages(struct layout *layout)
{
	static const uint8_t depths[] = {
		[CALL_DECODER] = 1, [CALL_FILTER_GRAPH] = 2, [CALL_GRAPH_END] = 2,
		[CALL_FILTER] = 3,  [CALL_FILTER_INPUT] = 3, [CALL_FILTER_OUTPUT] = 3,
		[CALL_ENCODER] = 4, [CALL_MUXER] = 5,
	};
	bool has_changed = true;

	VEC_EACH(stage, &layout->stages) {
		stage->depth = depths[stage->call];
		VEC_EACH(other, &layout->stages)
			if (MIN(stage->call, other->call) >= CALL_DEMUXER &&
			    other->facts->entry.pid == stage->facts->entry.pid)
				join(other, stage);
	}
	/* The bound ends a loop of links. */
	for (size_t round = 0; has_changed && round < layout->stages.count; round++) {
		has_changed = false;
		VEC_EACH(link, &layout->links) {
			if (link->from && link->to->depth <= link->from->depth) {
				link->to->depth = link->from->depth + 1;
				has_changed = true;
			}
		}
	}
}

struct layout layout_find(struct builder *builder)
{
	const struct recording *recording = builder->recording;
	struct layout layout = { 0 };
	struct search search = { builder, .layout = &layout };

	/* In one piece, so that the stages do not move. */
	layout.stages.items = calloc(recording->nodes.count + 1, sizeof(*layout.stages.items));
	builder->snapshot->out_of_memory |= !layout.stages.items;
	for (uint32_t id = 0; layout.stages.items && id < recording->nodes.count; id++) {
		enum stage_call call =
			builder->node_ids[id] == NO_NODE
				? CALL_OF_NO_STAGE
				: recording->callbacks
					  .items[recording->nodes.items[id].entry.callback]
					  .stage.call;

		if (call)
			add_node(&search, id, call);
	}
	if (layout.stages.count)
		add_totals(&search);
	order_stages(&layout);
	return layout;
}

void layout_free(struct layout *layout)
{
	VEC_EACH(stage, &layout->stages)
		VEC_FREE(&stage->figures.samples);
	VEC_FREE(&layout->stages);
	VEC_FREE(&layout->links);
}
