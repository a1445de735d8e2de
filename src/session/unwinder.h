/* Unwinds the stacks that BPF copies, and teaches it to recognise them. */
#ifndef SESSION_UNWINDER_H
#define SESSION_UNWINDER_H

#include "collect/large_frames.h"
#include "collect/stack_cache.h"
#include "session/follow.h"

#define STRANGERS 8

/* A process that is not traced, but woke a thread that is. */
struct stranger {
	struct process *process;
	uint64_t opened_at;
};

struct unwinder {
	const struct services *services;
	struct follower *follower;
	struct stack_cache cache;
	struct large_frames large_frames;
	struct stranger strangers[STRANGERS];
	uint64_t refreshed_at;
	struct unwound_stack stack;
};

/* UNWINDER is zeroed. */
void unwinder_init(struct unwinder *unwinder, struct follower *follower);
void unwinder_free(struct unwinder *unwinder);

void unwinder_end_copy(struct unwinder *unwinder, const struct stack_end_record *record);

#endif
