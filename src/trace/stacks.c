#include "trace/stacks.h"

#include <string.h>

#define MOST_STACKS 65536
/* Modules stay open to the end, and other processes could bring new ones all night. */
#define MOST_MODULES_FOR_STRANGERS 1024
#define MOST_COPIES 256 /* on their way at once; more than that were cut short by a full ring */
#define STRANGERS 8
#define STRANGER_LIFETIME_NS (10 * SECOND) /* its id may be another process's by then */
#define REFRESH_PAUSE_NS (100 * MILLISECOND)

struct known_stack {
	uint32_t id, count;
	bool complete;
};

struct copy {
	VEC(struct stack_block_record) blocks; /* by address */
};

/* A process that is not traced, but woke a thread that is. */
struct stranger {
	struct process *process;
	uint64_t opened_at;
};

struct stacks {
	struct table known; /* by frames */
	VEC(struct known_stack *) by_id;
	struct table copies; /* by ticket */
	struct {
		uint32_t ticket, id;
	} tickets[TICKET_WINDOW];
	struct stranger strangers[STRANGERS];
	uint64_t refreshed_at;
	struct steps steps;
	struct unwound_stack unwound;
};

struct stacks *stacks_new(void)
{
	return calloc(1, sizeof(struct stacks));
}

static void drop_copy(struct stacks *stacks, struct copy *copy)
{
	VEC_FREE(&copy->blocks);
	table_remove(&stacks->copies, copy);
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	while (stacks->copies.count)
		drop_copy(stacks, table_next(&stacks->copies, NULL));
	for (size_t i = 0; i < STRANGERS; i++)
		if (stacks->strangers[i].process)
			process_close(stacks->strangers[i].process);
	table_free(&stacks->copies);
	table_free(&stacks->known);
	VEC_FREE(&stacks->by_id);
	steps_free(&stacks->steps);
	free(stacks);
}

static uint32_t intern(struct stacks *stacks, const struct code_address *frames, size_t count,
		       bool complete)
{
	struct known_stack *known = table_find(&stacks->known, frames, count * sizeof(*frames)),
			   **slot;

	if (known)
		return known->id;
	if (stacks->by_id.count == MOST_STACKS)
		return 0;
	known = table_get(&stacks->known, frames, count * sizeof(*frames), sizeof(*known));
	slot = known ? VEC_ADD(&stacks->by_id) : NULL;
	if (!slot)
		return 0;
	*known = (struct known_stack){ stacks->by_id.count, count, complete };
	*slot = known;
	return known->id;
}

void stacks_on_block(struct cbt_trace *trace, const struct stack_block_record *record)
{
	struct stacks *stacks = trace->stacks;
	struct stack_block_record *block;
	struct copy *copy;

	if (stacks->copies.count > MOST_COPIES)
		drop_copy(stacks, table_next(&stacks->copies, NULL));
	copy = table_get(&stacks->copies, &record->ticket, sizeof(record->ticket), sizeof(*copy));
	block = copy ? VEC_ADD(&copy->blocks) : NULL;
	if (block)
		*block = *record;
}

static int compare_with_block(const void *address, const void *block)
{
	return COMPARE(*(const uint64_t *)address,
		       ((const struct stack_block_record *)block)->address);
}

static bool read_copy(void *context, uint64_t address, uint64_t *word)
{
	const struct copy *copy = context;
	uint64_t start = address - address % BLOCK_BYTES;
	const struct stack_block_record *block;

	if (!copy || !copy->blocks.count || address % sizeof(*word))
		return false;
	block = bsearch(&start, copy->blocks.items, copy->blocks.count, sizeof(*block),
			compare_with_block);
	if (block)
		*word = block->words[address % BLOCK_BYTES / sizeof(*word)];
	return block;
}

static struct process *open_stranger(struct cbt_trace *trace, pid_t pid)
{
	struct stranger *strangers = trace->stacks->strangers, *chosen = strangers;
	uint64_t now = now_ns();

	for (size_t i = 0; i < STRANGERS; i++) {
		if (strangers[i].process && strangers[i].process->pid == pid &&
		    now - strangers[i].opened_at < STRANGER_LIFETIME_NS)
			return strangers[i].process;
		if (strangers[i].opened_at < chosen->opened_at)
			chosen = &strangers[i];
	}
	if (module_set_count(trace->modules) > MOST_MODULES_FOR_STRANGERS)
		return NULL;
	if (chosen->process)
		process_close(chosen->process);
	*chosen = (struct stranger){ pid ? process_open(pid, trace->modules, NULL) : NULL, now };
	return chosen->process;
}

static uint32_t unwind_copy(struct cbt_trace *trace, const struct stack_end_record *record,
			    struct copy *copy)
{
	struct stack_copy source = { (const uint64_t *)record->registers, read_copy, copy };
	struct target *target = targets_find(trace, (pid_t)record->pid);
	struct process *process =
		target ? target->process : open_stranger(trace, (pid_t)record->pid);
	struct stacks *stacks = trace->stacks;
	struct unwound_stack *stack = &stacks->unwound;
	uint32_t id;

	if (!process)
		return 0;
	if (target)
		target_catch_up(trace, target);
	unwind(&process->mappings, &source, stack);
	if (target && stack->unknown_code && now_ns() - stacks->refreshed_at > REFRESH_PAUSE_NS) {
		stacks->refreshed_at = now_ns();
		target->code_changed = true;
		target_catch_up(trace, target);
		unwind(&process->mappings, &source, stack);
	}
	id = intern(stacks, stack->frames, stack->frame_count, stack->complete);
	if (target && id)
		steps_teach(&stacks->steps, trace->kernel, record, stack, id);
	return id;
}

void stacks_on_end(struct cbt_trace *trace, const struct stack_end_record *record)
{
	struct stacks *stacks = trace->stacks;
	struct copy *copy = table_find(&stacks->copies, &record->ticket, sizeof(record->ticket));

	stacks->tickets[record->ticket % TICKET_WINDOW].id = unwind_copy(trace, record, copy);
	stacks->tickets[record->ticket % TICKET_WINDOW].ticket = record->ticket;
	if (copy)
		drop_copy(stacks, copy);
}

uint32_t stacks_resolve(const struct cbt_trace *trace, uint32_t stack)
{
	const struct stacks *stacks = trace->stacks;

	if (!(stack & STACK_TICKET))
		return stack <= stacks->by_id.count ? stack : 0;
	return stacks->tickets[stack % TICKET_WINDOW].ticket == stack
		       ? stacks->tickets[stack % TICKET_WINDOW].id
		       : 0;
}

uint32_t stacks_leaf(struct cbt_trace *trace, pid_t pid, uint64_t address)
{
	const struct target *target = targets_find(trace, pid);
	const struct mapping *mapping =
		target ? process_mapping_at(target->process, address) : NULL;
	struct code_address frame = { 0 };
	uint64_t size;

	/* Findings need the ids more. */
	if (!mapping || trace->stacks->by_id.count > MOST_STACKS / 2)
		return 0;
	frame.module = mapping->module;
	frame.address = address - mapping->bias;
	module_function_bounds(frame.module, frame.address, &frame.address, &size);
	return intern(trace->stacks, &frame, 1, false);
}

struct raw_stack stacks_raw(const struct cbt_trace *trace, uint32_t id)
{
	const struct known_stack *known = id ? trace->stacks->by_id.items[id - 1] : NULL;

	return known ? (struct raw_stack){ table_key(known), known->count }
		     : (struct raw_stack){ 0 };
}

bool stacks_is_complete(const struct cbt_trace *trace, uint32_t id)
{
	return id && trace->stacks->by_id.items[id - 1]->complete;
}

size_t stacks_count(const struct cbt_trace *trace)
{
	return trace->stacks->by_id.count;
}
