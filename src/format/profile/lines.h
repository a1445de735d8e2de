/* The weighted-stack view by name alone: distinct paths in alphabetical order. */
#ifndef FORMAT_PROFILE_LINES_H
#define FORMAT_PROFILE_LINES_H

#include "format/profile/profile.h"

struct line_step {
	uint32_t name : 30;
	uint32_t kind : 2; /* enum path_step_kind */
};

struct line {
	struct line_step *steps; /* outermost first */
	size_t depth;
	size_t shared; /* how many steps it has in common with the line before */
	struct weights weights;
};

struct lines {
	struct profile profile;
	VEC(struct line) list;
	struct weights total;
};

/* False when out of memory. Call lines_free either way. */
bool lines_build(struct lines *lines, const struct cbt_snapshot *snapshot);
void lines_free(struct lines *lines);

void weights_add(struct weights *into, const struct weights *from);

#endif
