#include "collect/stacks.h"

#include "binary/module.h"
#include "binary/ranges.h"

#include <string.h>

#define MOST_COPIES 256 /* on their way at once; more than that were cut short by a full ring */

struct block {
	uint64_t address, words[BLOCK_WORDS];
};

struct copy {
	VEC(struct block) blocks; /* by address */
};

static void drop_copy(struct stacks *stacks, struct copy *copy)
{
	VEC_FREE(&copy->blocks);
	table_remove(&stacks->copies, copy);
}

void stacks_free(struct stacks *stacks)
{
	while (stacks->copies.count)
		drop_copy(stacks, table_next(&stacks->copies, NULL));
	table_free(&stacks->copies);
	table_free(&stacks->by_frames);
	VEC_FREE(&stacks->index);
}

static uint32_t intern(struct stacks *stacks, const struct code_address *frames, size_t count,
		       bool complete)
{
	struct known_stack *known = table_find(&stacks->by_frames, frames, count * sizeof(*frames));
	const struct known_stack **slot;

	if (known)
		return known->id;
	if (stacks->index.count == MOST_STACKS)
		return 0;
	known = table_get(&stacks->by_frames, frames, count * sizeof(*frames), sizeof(*known));
	slot = known ? VEC_ADD(&stacks->index) : NULL;
	if (!slot)
		return 0;
	*known = (struct known_stack){ { table_key(known), count }, stacks->index.count, complete };
	*slot = known;
	return known->id;
}

void stacks_add_block(struct stacks *stacks, const struct stack_block_record *record)
{
	struct copy *copy;

	if (stacks->copies.count > MOST_COPIES)
		drop_copy(stacks, table_next(&stacks->copies, NULL));
	copy = table_get(&stacks->copies, &record->copy_id, sizeof(record->copy_id), sizeof(*copy));
	for (size_t i = 0; copy && i < record->count; i++) {
		struct block *block = VEC_ADD(&copy->blocks);

		if (!block)
			return;
		block->address = record->address + i * BLOCK_BYTES;
		memcpy(block->words, &record->words[i * BLOCK_WORDS], BLOCK_BYTES);
	}
}

static int compare_with_block(const void *address, const void *block)
{
	return COMPARE(*(const uint64_t *)address, ((const struct block *)block)->address);
}

static bool read_blocks(const struct copy *copy, uint64_t address, uint64_t *word)
{
	uint64_t start = address - address % BLOCK_BYTES;
	const struct block *block;

	if (!copy || !copy->blocks.count || address % sizeof(*word))
		return false;
	block = bsearch(&start, copy->blocks.items, copy->blocks.count, sizeof(*block),
			compare_with_block);
	if (block)
		*word = block->words[address % BLOCK_BYTES / sizeof(*word)];
	return block;
}

static struct copy *copy_of(const struct stacks *stacks, const struct stack_end_record *record)
{
	return table_find(&stacks->copies, &record->copy_id, sizeof(record->copy_id));
}

struct source {
	const struct copy *copy;
	const struct known_prefix *prefix;
	uint64_t sp;
};

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	const struct source *source = context;

	return read_blocks(source->copy, address, word) ||
	       known_prefix_read(source->prefix, source->sp, address, word);
}

void stacks_unwind(const struct stacks *stacks, const struct stack_end_record *record,
		   const struct known_prefix *prefix, const struct process *process,
		   struct unwound_stack *stack)
{
	struct source source = { copy_of(stacks, record), prefix, record->sp };
	const struct stack_copy copy = { (const uint64_t *)record->registers, read_word, &source };

	unwind(&process->mappings, &copy, stack);
}

uint32_t stacks_end_copy(struct stacks *stacks, const struct stack_end_record *record,
			 const struct unwound_stack *stack)
{
	uint32_t id =
		stack ? intern(stacks, stack->frames, stack->frame_count, stack->complete) : 0;
	struct copy *copy = copy_of(stacks, record);

	stacks->ended_copies[record->copy_id % COPY_ID_WINDOW].copy_id = record->copy_id;
	stacks->ended_copies[record->copy_id % COPY_ID_WINDOW].id = id;
	if (copy)
		drop_copy(stacks, copy);
	return id;
}

uint32_t stacks_resolve(const struct stacks *stacks, uint32_t stack)
{
	if (!(stack & STACK_COPY))
		return stack <= stacks->index.count ? stack : 0;
	return stacks->ended_copies[stack % COPY_ID_WINDOW].copy_id == stack
		       ? stacks->ended_copies[stack % COPY_ID_WINDOW].id
		       : 0;
}

uint32_t stacks_leaf(struct stacks *stacks, const struct mappings *mappings, uint64_t address)
{
	const struct mapping *mapping = mappings ? mapping_at(mappings, address) : NULL;
	const struct code_range *range;
	struct code_address frame = { 0 };
	uint64_t size;

	/* Findings need the ids more. */
	if (!mapping || stacks->index.count > MOST_STACKS / 2)
		return 0;
	frame.module = mapping->module;
	frame.address = address - mapping->bias;
	/* Symbols come second: they may lie in a large debug file, and the event loop waits. */
	range = module_range_at(frame.module, frame.address);
	if (range)
		frame.address = range->start;
	else
		module_function_bounds(frame.module, frame.address, &frame.address, &size);
	return intern(stacks, &frame, 1, false);
}

const struct known_stack *stack_of(const struct stack_index *index, uint32_t id)
{
	static const struct known_stack unknown;

	return id && id <= index->count ? index->items[id - 1] : &unknown;
}
