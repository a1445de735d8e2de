#include "model/filter.h"

#include "model/names.h"
#include "model/rewrite.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

struct globs {
	const char *const *items;
	size_t count;
};

/* A name such as operator[] must match itself. */
static bool matches(const char *name, const struct globs *globs)
{
	for (size_t i = 0; name && i < globs->count; i++)
		if (!strcmp(globs->items[i], name) || !fnmatch(globs->items[i], name, 0))
			return true;
	return false;
}

/* By its name alone, or with its instance as reports show it. */
static bool root_matches(const struct node *root, const struct globs *globs)
{
	return matches(root->name, globs) ||
	       (root->instance && matches(node_own_name(root).text, globs));
}

/* Folded stacks have no tree: their roots are their outermost frames. */
static const char *outermost(const struct sample *sample)
{
	return sample->stack ? sample->stack->frames[sample->stack->count - 1].function : NULL;
}

static int check_some_match(const struct cbt_snapshot *snapshot, const struct globs *globs,
			    struct cbt_error *error)
{
	char names[512] = "";
	size_t used = 0;

	CHILD_EACH(root, snapshot, NO_NODE) {
		if (root_matches(root, globs))
			return 0;
		if (used < sizeof(names))
			used += snprintf(names + used, sizeof(names) - used, "%s%s",
					 used ? ", " : "; the roots are ", root->name);
	}
	VEC_EACH(sample, &snapshot->samples)
		if (sample->node == NO_NODE && matches(outermost(sample), globs))
			return 0;
	return fail(error, "no root matches '%s'%s%s", globs->count ? globs->items[0] : "", names,
		    used >= sizeof(names) ? "..." : "");
}

static int look_up(int id, void *new_ids)
{
	return ((int *)new_ids)[id];
}

int snapshot_filter(struct cbt_snapshot *snapshot, const char *const *globs, size_t count,
		    struct cbt_error *error)
{
	struct globs wanted = { globs, count };
	size_t node_total = snapshot->nodes.count;
	int *new_ids;

	if (check_some_match(snapshot, &wanted, error))
		return -1;
	new_ids = calloc(node_total + 1, sizeof(*new_ids));
	if (!new_ids)
		return fail_memory(error);
	/* The list is refilled in place: it never has to grow, nor overtakes the node being read.
	 */
	snapshot->nodes.count = 0;
	snapshot->first_root = snapshot->last_root = NO_NODE;
	for (size_t id = 0; id < node_total; id++) {
		struct node node = snapshot->nodes.items[id];
		int parent = node.parent == NO_NODE ? NO_NODE : new_ids[node.parent];
		bool kept =
			node.parent == NO_NODE ? root_matches(&node, &wanted) : parent != NO_NODE;

		new_ids[id] = kept ? (int)snapshot->nodes.count : NO_NODE;
		if (kept)
			snapshot_adopt_node(snapshot, parent, &node);
		else
			node_free(&node);
	}
	snapshot_renumber(snapshot, look_up, new_ids);
	/* These belong to no root, and would bring back the troubles of those that were left out.
	 */
	VEC_EACH(thread, &snapshot->activity)
		thread_activity_free(thread);
	snapshot->activity.count = 0;
	VEC_EACH(pipeline, &snapshot->pipelines)
		pipeline_free(pipeline);
	snapshot->pipelines.count = 0;
	VEC_KEEP(sample, &snapshot->samples,
		 sample->node != NO_NODE || matches(outermost(sample), &wanted));
	free(new_ids);
	return 0;
}
