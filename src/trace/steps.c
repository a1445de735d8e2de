/*
 * The words that an unwinding read form a path in a decision tree: where the next word lies
 * follows from those before it. BPF walks that tree, so its cost depends on a stack's depth and
 * not on how many stacks there are.
 */
#include "trace/stacks.h"

#include <bpf/bpf.h>

static struct step step_for(const struct unwind_input *input, uint64_t sp)
{
	return (struct step){
		.expected = input->points_to_stack ? input->value - sp : input->value,
		.offset = input->offset,
		.flags = (input->in_register ? STEP_IN_REGISTER : 0) |
			 (input->points_to_stack ? STEP_RELATIVE : 0),
	};
}

/* Stacks are then learnt afresh, once no program can still be walking the old steps. */
static void clear(struct steps *steps, const struct kernel *kernel)
{
	TABLE_EACH(uint32_t, branch, &steps->branches)
		bpf_map_delete_elem(kernel->maps.branches, table_key(branch));
	steps_free(steps);
	for (size_t i = 0; i < PROCESS_FILTER_SIZE; i++)
		INCREASE(kernel->state->epochs[i], 1);
	steps->cleared_at = now_ns();
}

/* In two writes, so that no program sees the branch without its value. */
static void add_short_cut(struct steps *steps, const struct kernel *kernel,
			  const struct branch_key *key, uint32_t start)
{
	struct step *fork = &steps->list.items[key->step];

	if (fork->other_step)
		return;
	fork->other = key->value;
	if (bpf_map_update_elem(kernel->maps.steps, &key->step, fork, BPF_ANY))
		return;
	fork->other_step = start;
	bpf_map_update_elem(kernel->maps.steps, &key->step, fork, BPF_ANY);
}

/* Adds the steps of PATH, and only then the branch that leads to them. */
static void add_branch(struct steps *steps, const struct kernel *kernel,
		       const struct branch_key *key, const struct step *path, uint32_t count)
{
	uint32_t indexes[UNWIND_MAX_INPUTS + 1], start = steps->list.count, *branch;

	if (start + count > MAX_STEPS - OWN_STEPS) {
		clear(steps, kernel);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		struct step *step = VEC_ADD(&steps->list);

		if (!step)
			return;
		*step = path[i];
		indexes[i] = start + i;
	}
	if (bpf_map_update_batch(kernel->maps.steps, indexes, path, &count, NULL))
		return;
	branch = table_get(&steps->branches, key, sizeof(*key), sizeof(*branch));
	if (!branch)
		return;
	*branch = start;
	if (bpf_map_update_elem(kernel->maps.branches, key, branch, BPF_ANY))
		clear(steps, kernel);
	else if (!(key->step & STACK_TICKET))
		add_short_cut(steps, kernel, key, start);
}

void steps_teach(struct steps *steps, const struct kernel *kernel,
		 const struct stack_end_record *copy, const struct unwound_stack *stack,
		 uint32_t id)
{
	struct branch_key key = { .value = copy->ip, .step = copy->epoch, .tgid = copy->tgid };
	struct step path[UNWIND_MAX_INPUTS + 1];
	uint32_t count = stack->input_count, done = 0, *branch;

	if (now_ns() - steps->cleared_at < TICK_NS)
		return;
	for (uint32_t i = 0; i < count; i++)
		path[i] = step_for(&stack->inputs[i], copy->sp);
	path[count++] = (struct step){ .expected = id, .flags = STEP_LAST };
	while ((branch = table_find(&steps->branches, &key, sizeof(key)))) {
		for (uint32_t at = *branch;; at++) {
			const struct step *known = &steps->list.items[at], *wanted = &path[done++];

			if (known->flags != wanted->flags || known->offset != wanted->offset ||
			    known->flags & STEP_LAST)
				return;
			if (known->expected != wanted->expected) {
				key = (struct branch_key){ .value = wanted->expected, .step = at };
				break;
			}
		}
	}
	add_branch(steps, kernel, &key, path + done, count - done);
}

void steps_free(struct steps *steps)
{
	VEC_FREE(&steps->list);
	table_free(&steps->branches);
}
