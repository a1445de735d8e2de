#include "collect/large_frames.h"

#include "binary/frame_sizes.h"

#define LARGE_FRAME 1024
#define LARGE_STACK (8 << 10) /* BPF reads a smaller one whole */

struct function {
	struct large_frames *frames;
	uint32_t tgid;
	uint64_t bias;
};

static struct large_frame_key key_of(const struct function *function,
				     const struct code_address *place)
{
	uint64_t address = place->address + function->bias;

	return (struct large_frame_key){ place->returned ? address : address / LEAF_GRAIN,
					 function->tgid, !place->returned };
}

static void add_place(void *context, const struct code_address *place)
{
	const struct function *function = context;
	struct large_frames *frames = function->frames;
	struct large_frame_key key = key_of(function, place);
	uint64_t size = frame_size_at(place) ?: BY_FRAME_POINTER;
	uint32_t *known;

	if (size < LARGE_FRAME || size > BY_FRAME_POINTER)
		return;
	if (frames->sizes.count >= frames->capacity) {
		TABLE_EACH(uint32_t, old, &frames->sizes)
			frames->writer->remove(frames->context, table_key(old));
		table_free(&frames->sizes);
	}
	known = table_get(&frames->sizes, &key, sizeof(key), sizeof(*known));
	if (!known || *known == size)
		return;
	*known = size;
	frames->writer->set(frames->context, &key, size);
}

void large_frames_learn(struct large_frames *frames, uint32_t tgid,
			const struct unwound_stack *stack)
{
	uint64_t start = 0;

	if (!stack->has_gap && stack->extents[stack->frame_count - 1].end < LARGE_STACK)
		return;
	for (size_t i = 0; i < stack->frame_count; start = stack->extents[i++].end) {
		const struct code_address *place = &stack->frames[i];
		struct function function = { frames, tgid, stack->extents[i].pc - place->address };
		struct large_frame_key key = key_of(&function, place);

		if (stack->extents[i].end < start + LARGE_FRAME)
			continue;
		if (!table_find(&frames->sizes, &key, sizeof(key)))
			visit_places(place, LEAF_GRAIN, add_place, &function);
		add_place(&function, place);
	}
}

void large_frames_free(struct large_frames *frames)
{
	table_free(&frames->sizes);
}
