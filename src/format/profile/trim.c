#include "format/profile/trim.h"

#include <string.h>

/* A frame, in a tree of stacks that grows from each root's outermost frames. */
struct prefix_key {
	const struct prefix *caller;
	const char *module, *function;
	uint64_t address, root;
};

struct prefix {
	int shallowest; /* the least level of an entry whose stack passes through */
	bool seen;
};

struct place {
	int root, level; /* a root is at level 1 */
	bool has_children;
};

static bool starts_with(const char *text, const char *start)
{
	return text && !strncmp(text, start, strlen(start));
}

static bool is_frame_of(const struct node *node, const struct stack_frame *frame)
{
	if (frame->inlined || !node->name || !starts_with(frame->function, node->name))
		return false;
	if (node->module && frame->module && node->module != frame->module)
		return false;
	/* The whole name, or a part or clone of it: "process.cold", "process [clone .isra.0]". */
	return strchr(". ", frame->function[strlen(node->name)]);
}

/* The index of NODE's innermost frame, or the stack's length. */
static size_t find_frame(const struct node *node, const struct stack *stack)
{
	for (size_t i = 0; node->kind == NODE_FUNCTION && i < stack->count; i++)
		if (is_frame_of(node, &stack->frames[i]))
			return i;
	return stack->count;
}

static bool starts_threads(const struct stack_frame *frame)
{
	return starts_with(frame->module, "libc.so") || starts_with(frame->module, "libpthread") ||
	       (frame->function && !strcmp(frame->function, "_start"));
}

static size_t without_thread_start(const struct stack *stack)
{
	size_t count = stack->count;

	while (!stack->truncated && count > 1 && starts_threads(&stack->frames[count - 1]))
		count--;
	return count;
}

static bool is_between(const struct profile_entry *entry)
{
	return entry->finding && entry->finding->scope == SCOPE_BETWEEN;
}

static void cut_at_callbacks(const struct node *nodes, struct profile_entry *entry)
{
	for (int id = entry->node; id != NO_NODE; id = nodes[id].parent) {
		entry->inside = find_frame(&nodes[id], entry->stack);
		if (entry->inside < entry->stack->count) {
			entry->own_frame = id == entry->node;
			return;
		}
	}
	entry->inside = without_thread_start(entry->stack);
}

static struct prefix_key key_of(const struct prefix *caller, const struct stack_frame *frame,
				const struct place *place)
{
	return (struct prefix_key){ caller, frame->module, frame->function, frame->address,
				    (uint64_t)place->root };
}

static bool remember(struct table *prefixes, const struct stack *stack, const struct place *place,
		     int level)
{
	struct prefix *prefix = NULL;

	for (size_t i = stack->count; i--;) {
		struct prefix_key key = key_of(prefix, &stack->frames[i], place);

		prefix = table_get(prefixes, &key, sizeof(key), sizeof(*prefix));
		if (!prefix)
			return false;
		if (!prefix->seen || level < prefix->shallowest)
			*prefix = (struct prefix){ level, true };
	}
	return true;
}

static void cut_shared(const struct table *prefixes, struct profile_entry *entry,
		       const struct place *place)
{
	const struct prefix *prefix = NULL;

	for (size_t i = entry->stack->count - 1; i > 0; i--) {
		struct prefix_key key = key_of(prefix, &entry->stack->frames[i], place);

		prefix = table_find(prefixes, &key, sizeof(key));
		if (!prefix || prefix->shallowest >= place->level)
			return;
		if (i < entry->inside)
			entry->inside = i;
	}
}

static struct place *place_nodes(const struct cbt_snapshot *snapshot)
{
	struct place *places = calloc(snapshot->nodes.count + 1, sizeof(*places));

	if (!places)
		return NULL;
	VEC_EACH(node, &snapshot->nodes) {
		struct place *parent = node->parent == NO_NODE ? NULL : &places[node->parent];

		places[node->id].root = parent ? parent->root : node->id;
		places[node->id].level = parent ? parent->level + 1 : 1;
		if (parent)
			parent->has_children = true;
	}
	return places;
}

static bool has_place(const struct profile_entry *entry)
{
	return entry->stack && entry->node != NO_NODE;
}

bool profile_trim(struct profile *profile)
{
	struct place *places = place_nodes(profile->snapshot);
	struct table prefixes = { 0 };
	bool ok = true, any_frameless = false;

	if (!places)
		return false;
	VEC_EACH(entry, &profile->entries) {
		entry->inside = entry->stack ? entry->stack->count : 0;
		if (has_place(entry) && !is_between(entry)) {
			cut_at_callbacks(profile->snapshot->nodes.items, entry);
			any_frameless |= !entry->own_frame;
		}
	}
	VEC_EACH(entry, &profile->entries) {
		const struct place *place = has_place(entry) ? &places[entry->node] : NULL;

		if (ok && any_frameless && place && (is_between(entry) || place->has_children))
			ok = remember(&prefixes, entry->stack, place,
				      is_between(entry) ? 0 : place->level);
	}
	VEC_EACH(entry, &profile->entries)
		if (has_place(entry) && !is_between(entry) && !entry->own_frame)
			cut_shared(&prefixes, entry, &places[entry->node]);
	table_free(&prefixes);
	free(places);
	return ok;
}
