/* The stacks that a trace has seen, each under an id from 1; 0 is the unknown one. */
#ifndef TRACE_STACKS_H
#define TRACE_STACKS_H

#include "trace/trace.h"

struct stacks *stacks_new(void);
void stacks_free(struct stacks *stacks);

void stacks_on_block(struct cbt_trace *trace, const struct stack_block_record *record);
void stacks_on_end(struct cbt_trace *trace, const struct stack_end_record *record);

/* The id of what BPF calls a stack: an id already, or a ticket. */
uint32_t stacks_resolve(const struct cbt_trace *trace, uint32_t stack);
/* A stack of the one frame at ADDRESS in the memory of PID. */
uint32_t stacks_leaf(struct cbt_trace *trace, pid_t pid, uint64_t address);
struct raw_stack stacks_raw(const struct cbt_trace *trace, uint32_t id);
bool stacks_is_complete(const struct cbt_trace *trace, uint32_t id);
size_t stacks_count(const struct cbt_trace *trace);

/* steps.c: the steps by which BPF recognises stacks, mirrored here. */
struct steps {
	VEC(struct step) list;
	struct table branches;
	uint64_t cleared_at;
};

void steps_teach(struct steps *steps, const struct kernel *kernel,
		 const struct stack_end_record *copy, const struct unwound_stack *stack,
		 uint32_t id);
void steps_free(struct steps *steps);

#endif
