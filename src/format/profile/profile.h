/*
 * The weighted-stack view of a snapshot, behind pprof, folded stacks and the flame graph: the
 * tree's self times, with the stacks of findings and samples beneath their callbacks. Each time
 * adds up to exactly that of the roots.
 */
#ifndef FORMAT_PROFILE_PROFILE_H
#define FORMAT_PROFILE_PROFILE_H

#include "model/snapshot.h"

enum measure {
	MEASURE_CALLS, /* of callbacks and findings; in folded input, samples */
	MEASURE_WALL,
	MEASURE_ONCPU,
	MEASURE_BLOCKED,
	MEASURE_COUNT,
};

struct weights {
	uint64_t of[MEASURE_COUNT];
};

/* A node's self time, a finding or a sample. */
struct profile_entry {
	int node; /* NO_NODE in folded input */
	const struct finding *finding;
	const struct sample *sample;
	struct weights weights;

	const struct stack *stack;
	size_t inside;	/* how many of its innermost frames lie inside the callback */
	bool own_frame; /* the frame after those is the callback's */
};

enum path_step_kind {
	STEP_CODE,
	STEP_CALLBACK,
	STEP_FINDING,
	STEP_NOTE, /* "[unknown stack]" */
};

struct path_step {
	enum path_step_kind kind;
	uint32_t name;			 /* an index into the profile's names */
	const char *module;		 /* may be NULL */
	const struct stack_frame *frame; /* NULL if no stack held it */
};

struct profile {
	const struct cbt_snapshot *snapshot;
	VEC(struct profile_entry) entries;
	VEC(const char *) names;    /* distinct; grows as paths are asked for */
	VEC(struct path_step) path; /* see profile_path */

	struct table name_indexes;
	uint32_t *node_names;
	bool out_of_memory;
};

/* False when out of memory. Call profile_free either way. */
bool profile_build(struct profile *profile, const struct cbt_snapshot *snapshot);
void profile_free(struct profile *profile);

/* Puts ENTRY's steps in profile->path, innermost first. False when out of memory. */
bool profile_path(struct profile *profile, const struct profile_entry *entry);

/* The index of TEXT among the names, which it joins if new. Sets out_of_memory on failure. */
uint32_t profile_name(struct profile *profile, const char *text);

/* pprof's name for MEASURE; NULL if the snapshot's source did not record it. */
const char *measure_name(const struct cbt_snapshot *snapshot, enum measure measure);

/* Wall time if there is any to know, else samples. */
enum measure main_measure(const struct cbt_snapshot *snapshot);

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

#endif
