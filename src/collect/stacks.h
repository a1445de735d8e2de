/* The stacks that a trace has seen, each under an id from 1; 0 is the unknown one. */
#ifndef COLLECT_STACKS_H
#define COLLECT_STACKS_H

#include "abi/records.h"
#include "base/table.h"
#include "collect/stack_cache.h"
#include "frameworks/stack.h"
#include "process/process.h"

#define MOST_STACKS 65536

/* It never moves or changes, so any thread may read it until the stacks are freed. */
struct known_stack {
	struct raw_stack raw;
	uint32_t id;
	bool complete;
};

struct stack_index {
	VEC(const struct known_stack *); /* by id - 1 */
};

/* A zeroed one is empty. */
struct stacks {
	struct stack_index index;
	struct table by_frames, copies;
	struct {
		uint32_t copy_id, id;
	} ended_copies[COPY_ID_WINDOW];
};

void stacks_free(struct stacks *stacks);

void stacks_add_block(struct stacks *stacks, const struct stack_block_record *record);
/* The copy that RECORD ends. It may be unwound again, with newer mappings. */
void stacks_unwind(const struct stacks *stacks, const struct stack_end_record *record,
		   const struct known_prefix *prefix, const struct process *process,
		   struct unwound_stack *stack);
/* Forgets the copy, and returns the id that it now stands for. STACK is NULL if unknown. */
uint32_t stacks_end_copy(struct stacks *stacks, const struct stack_end_record *record,
			 const struct unwound_stack *stack);

/* The id of what BPF calls a stack: an id already, or that of a copy. */
uint32_t stacks_resolve(const struct stacks *stacks, uint32_t stack);
/* A stack of only the function around ADDRESS. MAPPINGS may be NULL. */
uint32_t stacks_leaf(struct stacks *stacks, const struct mappings *mappings, uint64_t address);

/* The unknown stack has no frames. */
const struct known_stack *stack_of(const struct stack_index *index, uint32_t id);

#endif
