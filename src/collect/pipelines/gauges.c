#include "collect/pipelines/gauges.h"

#include "collect/pipelines/stamps.h"

#include <math.h>

static int compare_evidence(const struct link *link, const struct link *other)
{
	int order = COMPARE(is_stamped(link), is_stamped(other));

	order = order ?: COMPARE(link->fact == FACT_VIDEO_FRAME, other->fact == FACT_VIDEO_FRAME);
	order = order ?: COMPARE(link->fact == FACT_FRAME, other->fact == FACT_FRAME);
	return order ?: COMPARE(has_lengths(link), has_lengths(other));
}

/* A link that was brief, or that filled a queue in a burst, tells only of a stage that was busy. */
static bool shows_rate(const struct link *link, const struct link *longest)
{
	const struct pipeline_stage *stage = &link->to->figures;
	double observed = (double)link->total->duration.sum;

	return !compare_evidence(link, longest) &&
	       (observed >= NEARLY_ALL * (double)longest->total->duration.sum ||
		(observed >= fmax(NEARLY_ALL * (double)stage->active_ns, LONGEST_BURST_NS) &&
		 (double)stage->own_ns > observed / 2));
}

static bool is_ahead(const struct link *link)
{
	return link_speed(link) > 1 + ROUNDING;
}

static bool leads_to_clock(const struct link *link)
{
	return link->to->waited_for_clock;
}

static bool is_sound(const struct link *link)
{
	return link->fact == FACT_AUDIO_FRAME;
}

static bool is_picture_to_decode(const struct link *link)
{
	return link->fact == FACT_VIDEO_FRAME && link->to->call == CALL_DECODER;
}

/* Of the best evidence, among those that IS_WANTED accepts, if given. NULL for none. */
static const struct link *longest_link(const struct layout *layout,
				       const struct known_stage *leader,
				       bool (*is_wanted)(const struct link *))
{
	const struct link *longest = NULL;

	VEC_EACH(link, &layout->links)
		if (layout_leader(link->to) == leader && (!is_wanted || is_wanted(link)) &&
		    (!longest || (compare_evidence(link, longest)
					  ?: COMPARE(link->total->duration.sum,
						     longest->total->duration.sum)) > 0))
			longest = link;
	return longest;
}

/* Of several sinks, the one whose frames are most like those of INPUT has the same stream. */
static const struct link *sink_at_other_speed(const struct layout *layout,
					      const struct known_stage *leader,
					      const struct link *input)
{
	const struct link *likest = NULL;

	VEC_EACH(link, &layout->links)
		if (layout_leader(link->to) == leader && link->to->other_speed &&
		    is_stamped(link) &&
		    (!likest || fabs(mean_step(link) - mean_step(input)) <
					fabs(mean_step(likest) - mean_step(input))))
			likest = link;
	return likest;
}

/* The fullest output, if it has far fewer pictures than INPUT, as in a time lapse, or repeats a
 * still. */
static const struct link *retimed_output(const struct layout *layout,
					 const struct known_stage *leader, const struct link *input)
{
	const struct link *fullest = NULL;

	VEC_EACH(link, &layout->links)
		if (layout_leader(link->to) == leader && link->to->call == CALL_MUXER &&
		    link->fact == FACT_VIDEO_FRAME &&
		    (!fullest || link->total->count > fullest->total->count))
			fullest = link;
	/* One that gave out its frames in a burst at the end tells nothing of the rate. */
	if (!fullest || fullest->total->count < 2 ||
	    fullest->total->duration.sum <= input->total->duration.sum / 2)
		return NULL;
	return mean_step(fullest) > 2 * mean_step(input) ||
			       (has_lengths(input) && !has_holes(input) &&
				frame_length(input) > 3 * mean_step(fullest))
		       ? fullest
		       : NULL;
}

/* A mixer makes frames at a rate of its own, whereas a muxer's overlap. NULL for another stage. */
static const struct link *output_of_mixer(const struct layout *layout,
					  const struct known_stage *stage)
{
	const struct link *output = only_link(layout, stage, false);

	return stage->facts->traits & STAGE_JOINS_INPUTS && output &&
			       fabs(holes_in(output)) < ROUNDING
		       ? output
		       : NULL;
}

/* Queues let the rate differ along a pipeline for a while. Its slowest stage sets the true one. */
const struct link *link_of_rate(const struct layout *layout, const struct known_stage *leader)
{
	const struct link *longest = longest_link(layout, leader, NULL), *best = longest;
	const struct link *played = longest_link(layout, leader, leads_to_clock), *sink;

	if (!longest)
		return NULL;
	VEC_EACH(link, &layout->links)
		if (layout_leader(link->to) == leader && shows_rate(link, longest) &&
		    link->to->figures.own_ns > best->to->figures.own_ns)
			best = link;
	sink = sink_at_other_speed(layout, leader, best);
	if (sink)
		return sink;
	/* A player reads ahead, until its queues are full. */
	if (is_ahead(best) && played && !compare_evidence(played, best))
		best = played;
	return output_of_mixer(layout, best->to) ?: retimed_output(layout, leader, best) ?: best;
}

const struct link *link_of_decoded_pictures(const struct layout *layout,
					    const struct known_stage *leader)
{
	return longest_link(layout, leader, is_picture_to_decode);
}

const struct link *link_of_sound(const struct layout *layout, const struct known_stage *leader)
{
	return longest_link(layout, leader, is_sound);
}
