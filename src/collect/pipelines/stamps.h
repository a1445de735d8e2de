/* What the time stamps and lengths of a link's frames say. */
#ifndef COLLECT_PIPELINES_STAMPS_H
#define COLLECT_PIPELINES_STAMPS_H

#include "base/clock.h"
#include "collect/pipelines/layout.h"
#include "model/figures.h"

#include <math.h>

/* Time stamps and lengths are rounded, to milliseconds in some formats. */
#define ROUNDING 0.03
#define NEARLY_ALL 0.9
#define LONGEST_BURST_NS (200 * MILLISECOND)

static inline bool is_stamped(const struct link *link)
{
	return link->fact >= FACT_FRAME;
}

static inline bool has_lengths(const struct link *link)
{
	return is_stamped(link) && ratio(link->total->blocked, link->total->count) > 0.9;
}

static inline double mean_step(const struct link *link)
{
	return ratio(link->total->bytes, link->total->count);
}

static inline double link_speed(const struct link *link)
{
	return ratio(link->total->bytes, link->total->duration.sum);
}

/* A source that is late may state only the time until its next frame is due, as ximagesrc does. */
static inline double frame_length(const struct link *link)
{
	double stated = ratio(link->total->blocked_ns, link->total->blocked);
	double uncut = (double)link->to->uncut_frame_ns;

	return stated < uncut && uncut <= mean_step(link) * (1 + ROUNDING)
		       ? fmin(uncut, mean_step(link))
		       : stated;
}

/* How much of the stream its frames did not cover, as a share; below 0 if they overlap. */
static inline double holes_in(const struct link *link)
{
	return 1 - ratio(frame_length(link) * (double)link->total->count, link->total->bytes);
}

static inline bool has_holes(const struct link *link)
{
	return has_lengths(link) && holes_in(link) > ROUNDING;
}

/* NULL unless it has exactly one, with lengths. */
static inline const struct link *only_link(const struct layout *layout,
					   const struct known_stage *stage, bool is_input)
{
	const struct link *only = NULL;
	size_t count = 0;

	VEC_EACH(link, &layout->links) {
		if ((is_input ? link->to : link->from) == stage) {
			only = link;
			count++;
		}
	}
	return count == 1 && has_lengths(only) ? only : NULL;
}

#endif
