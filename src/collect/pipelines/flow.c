#include "collect/pipelines/flow.h"

#include "collect/pipelines/stamps.h"

#include <math.h>
#include <sys/param.h>

/* An element that cuts its buffers to other lengths, or reorders them, blurs the figure. */
static double blur_of_leaks(const struct known_stage *stage, const struct link *in,
			    const struct link *out)
{
	double given = (double)in->total->count, least = 2 + given * ROUNDING;
	bool keeps_lengths = fabs(ratio(frame_length(out), frame_length(in)) - 1) < ROUNDING;

	if (stage->figures.role == STAGE_QUEUES)
		return 0.75;
	return keeps_lengths && given - (double)out->total->count > least ? least : 2 + given / 10;
}

/* A leaky queue or a valve tells nobody of its drops, but leaves holes that its input did not have.
 */
static void count_leaks(const struct layout *layout, struct known_stage *stage)
{
	const struct link *in = only_link(layout, stage, true),
			  *out = only_link(layout, stage, false);
	double leaked;

	if (!in || !out || fabs(holes_in(in)) >= ROUNDING || stage->figures.dropped)
		return;
	leaked = (holes_in(out) - holes_in(in)) * ratio(out->total->bytes, frame_length(out));
	if (leaked > blur_of_leaks(stage, in, out))
		stage->figures.dropped = (uint64_t)llround(fmin(leaked, FIGURE_MAX));
}

/* An element that is made anew may keep its address and name, while its pad moves. */
static bool has_one_input(const struct builder *builder, const struct layout *layout,
			  const struct known_stage *stage)
{
	uint64_t fed = 0;

	VEC_EACH(link, &layout->links)
		fed += link->to == stage ? link->total->duration.sum : 0;
	return !(stage->facts->traits & STAGE_JOINS_INPUTS) && fed <= builder->snapshot->elapsed_ns;
}

static bool passes_one_pad(const struct known_stage *stage, bool has_no_other,
			   const struct link *one, const struct link *other)
{
	if (one->to == stage)
		return other->to == stage && (has_no_other || other->input == one->input);
	return other == one || (stage->figures.role == STAGE_READS && other->from == stage);
}

/* Links of one pad follow one another, and those of different pads run side by side. */
static void measure_activity(const struct builder *builder, const struct layout *layout,
			     struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;
	bool has_no_other = has_one_input(builder, layout, stage);

	VEC_EACH(link, &layout->links) {
		uint64_t first_at = UINT64_MAX, active = 0;
		double media = 0;

		if (link->to != stage && link->from != stage)
			continue;
		VEC_EACH(part, &layout->links) {
			const struct total *total = part->total;

			if (!is_stamped(part) || !passes_one_pad(stage, has_no_other, link, part))
				continue;
			first_at = MIN(first_at, total->first_at);
			active += total->duration.sum;
			media += (double)total->bytes * (has_holes(part) ? 1 - holes_in(part) : 1);
		}
		figures->media_ns = MAX(figures->media_ns, (uint64_t)fmin(media, TIME_MAX));
		if (active <= MAX(figures->active_ns, LONGEST_BURST_NS))
			continue;
		figures->active_ns = active;
		figures->active_from_ns = since_start(builder, first_at);
	}
}

/* While all its inputs were full it lacked nothing, and so slept for its workers or its device. */
static void correct_input_wait(const struct layout *layout, struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;
	uint64_t room = 0, outputs = 0, own;

	VEC_EACH(link, &layout->links) {
		room += link->to == stage ? MAX(link->total->duration.sum, figures->active_ns) : 0;
		outputs += link->from == stage;
	}
	room -= MIN(room, figures->full_ns);
	if (figures->role != STAGE_QUEUES || outputs != 1 || !figures->full_ns ||
	    !figures->active_ns || figures->input_wait_ns <= room + figures->active_ns / 10)
		return;
	own = figures->input_wait_ns - room;
	figures->input_wait_ns = room;
	figures->own_ns += own;
	figures->blocked_ns += own;
}

static bool was_woken_from_upstream(const struct builder *builder, const struct layout *layout,
				    struct known_stage *stage)
{
	VEC_EACH(call, &builder->snapshot->slowest_calls) {
		if (call->node != stage->figures.node || call->cause != CAUSE_BLOCKED ||
		    !call->has_culprit || call->culprit.tid == call->tid)
			continue;
		VEC_EACH(other, &layout->stages)
			if (other->figures.tid == call->culprit.tid &&
			    other->depth < stage->depth &&
			    layout_leader(other) == layout_leader(stage))
				return true;
		return false;
	}
	return false;
}

/* A bin may hold a push back, in a probe of the pad, until more of the stream has come. */
static void correct_held_pushes(const struct builder *builder, const struct layout *layout,
				struct known_stage *stage)
{
	struct pipeline_stage *figures = &stage->figures;

	if (ratio(figures->blocked_ns, figures->own_ns) >= NEARLY_ALL &&
	    was_woken_from_upstream(builder, layout, stage))
		stage_count_sleep_as(figures, &figures->input_wait_ns);
}

void measure_stage_flow(const struct builder *builder, const struct layout *layout,
			struct known_stage *stage)
{
	count_leaks(layout, stage);
	/* FFmpeg's stages do not say whom they pass their frames to. */
	if (stage->call >= CALL_DEMUXER)
		return;
	measure_activity(builder, layout, stage);
	correct_held_pushes(builder, layout, stage);
	correct_input_wait(layout, stage);
}
