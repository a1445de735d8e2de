/* Writing the tree by which the programs recognise stacks. Each returns false on failure. */
#ifndef KERNEL_STACK_CACHE_H
#define KERNEL_STACK_CACHE_H

#include "abi/stack_cache.h"
#include "kernel/load.h"

#include <stdint.h>

bool kernel_write_steps(struct kernel *kernel, uint32_t first, const struct step *steps,
			uint32_t count);
bool kernel_add_branch(struct kernel *kernel, const struct branch_key *key, uint32_t step);
bool kernel_remove_branch(struct kernel *kernel, const struct branch_key *key);

/* A failure costs only a hop. */
void kernel_set_large_frame(struct kernel *kernel, const struct large_frame_key *key,
			    uint32_t size);
void kernel_remove_large_frame(struct kernel *kernel, const struct large_frame_key *key);

/* The longest that one stack has taken since this was last asked. */
uint64_t kernel_take_longest_stack(struct kernel *kernel);

/* What was learnt of this process's stacks no longer holds; for NONE, of any process's. */
void kernel_start_epoch(struct kernel *kernel, uint32_t tgid);

#endif
