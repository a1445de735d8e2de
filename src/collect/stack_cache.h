/*
 * The words that an unwinding read form a path in a decision tree: where the next word lies
 * follows from those before it. BPF walks that tree, so its cost depends on a stack's depth and
 * not on how many stacks there are. This is the tree's original, from which BPF's is written.
 */
#ifndef COLLECT_STACK_CACHE_H
#define COLLECT_STACK_CACHE_H

#include "abi/records.h"
#include "base/table.h"
#include "binary/unwind.h"

/* Those that return bool return false on failure. */
struct stack_cache_writer {
	bool (*write_steps)(void *context, uint32_t first, const struct step *steps,
			    uint32_t count);
	bool (*add_branch)(void *context, const struct branch_key *key, uint32_t step);
	void (*remove_branch)(void *context, const struct branch_key *key);
	void (*start_epochs)(void *context); /* of all processes */
};

/* The words that lead to a step at which a copy may resume. */
struct known_prefix {
	uint32_t epoch, tgid, count;
	struct step steps[];
};

/* Starts zeroed, but for the first three. */
struct stack_cache {
	const struct stack_cache_writer *writer;
	void *context;
	uint32_t capacity; /* in steps; when they are used up, all stacks are learnt afresh */

	VEC(struct step) steps;
	struct table branches, prefixes;
	uint64_t quiet_until;
};

void stack_cache_teach(struct stack_cache *cache, const struct stack_end_record *copy,
		       const struct unwound_stack *stack, uint32_t id, uint64_t now);
/* For a stack that was cut at its gap: the next copy of it starts there, and so gets further. */
void stack_cache_teach_cut(struct stack_cache *cache, const struct stack_end_record *copy,
			   const struct unwound_stack *stack, uint64_t now);
/* What COPY leaves out because it was recognised, or NULL. */
const struct known_prefix *stack_cache_prefix(const struct stack_cache *cache,
					      const struct stack_end_record *copy);
/* False if the word at ADDRESS is not in PREFIX, which may be NULL. */
bool known_prefix_read(const struct known_prefix *prefix, uint64_t sp, uint64_t address,
		       uint64_t *word);
void stack_cache_free(struct stack_cache *cache);

#endif
