/* The frames that unwinding has shown to be large, so that BPF can hop over them in new stacks. */
#ifndef COLLECT_LARGE_FRAMES_H
#define COLLECT_LARGE_FRAMES_H

#include "abi/stack_cache.h"
#include "base/table.h"
#include "binary/unwind.h"

struct large_frame_writer {
	void (*set)(void *context, const struct large_frame_key *key, uint32_t size);
	void (*remove)(void *context, const struct large_frame_key *key);
};

/* Starts zeroed, but for the first three. */
struct large_frames {
	const struct large_frame_writer *writer;
	void *context;
	size_t capacity; /* in keys; when they are used up, all frames are learnt afresh */

	struct table sizes;
};

/* A large frame in STACK makes known all of its function, whatever that calls next. */
void large_frames_learn(struct large_frames *frames, uint32_t tgid,
			const struct unwound_stack *stack);
void large_frames_free(struct large_frames *frames);

#endif
