#include "format/profile/lines.h"

#include <string.h>

void weights_add(struct weights *into, const struct weights *from)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		into->of[measure] = saturating_add(into->of[measure], from->of[measure]);
}

static bool add_line(struct lines *lines, const struct profile_entry *entry)
{
	struct profile *profile = &lines->profile;
	struct line *line = VEC_ADD(&lines->list);

	if (!line || !profile_path(profile, entry))
		return false;
	line->depth = profile->path.count;
	line->weights = entry->weights;
	line->steps = calloc(line->depth + 1, sizeof(*line->steps));
	if (!line->steps)
		return false;
	for (size_t i = 0; i < line->depth; i++) {
		const struct path_step *step = &profile->path.items[line->depth - 1 - i];

		line->steps[i] = (struct line_step){ step->name, step->kind };
	}
	weights_add(&lines->total, &line->weights);
	return true;
}

static size_t shared_steps(const struct line *a, const struct line *b)
{
	size_t i = 0;

	while (i < a->depth && i < b->depth && a->steps[i].name == b->steps[i].name)
		i++;
	return i;
}

static int compare_lines(const void *left, const void *right, void *profile)
{
	const char *const *names = ((const struct profile *)profile)->names.items;
	const struct line *a = left, *b = right;
	size_t i = shared_steps(a, b);

	if (i == a->depth || i == b->depth)
		return COMPARE(a->depth, b->depth);
	return strcmp(names[a->steps[i].name], names[b->steps[i].name]);
}

static void join_equal_lines(struct lines *lines)
{
	struct line *last = NULL;
	size_t kept = 0;

	VEC_EACH(line, &lines->list) {
		line->shared = last ? shared_steps(last, line) : 0;
		if (last && line->shared == line->depth) {
			weights_add(&last->weights, &line->weights);
			free(line->steps);
		} else {
			last = &lines->list.items[kept++];
			*last = *line;
		}
	}
	lines->list.count = kept;
}

bool lines_build(struct lines *lines, const struct cbt_snapshot *snapshot)
{
	*lines = (struct lines){ 0 };
	if (!profile_build(&lines->profile, snapshot))
		return false;
	VEC_EACH(entry, &lines->profile.entries)
		if (!add_line(lines, entry))
			return false;
	if (lines->list.count)
		qsort_r(lines->list.items, lines->list.count, sizeof(struct line), compare_lines,
			&lines->profile);
	join_equal_lines(lines);
	return true;
}

void lines_free(struct lines *lines)
{
	VEC_EACH(line, &lines->list)
		free(line->steps);
	VEC_FREE(&lines->list);
	profile_free(&lines->profile);
}
