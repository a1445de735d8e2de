#include "collect/stack_cache.h"

#include "base/clock.h"

/* After that no program can still be walking the steps that were cleared. */
#define QUIET_NS (100 * MILLISECOND)

static struct step step_for(const struct unwind_input *input, uint64_t sp)
{
	return (struct step){
		.expected = input->points_to_stack ? input->value - sp : input->value,
		.offset = input->offset,
		.flags = (input->in_register ? STEP_IN_REGISTER : 0) |
			 (input->points_to_stack ? STEP_RELATIVE : 0),
	};
}

static void clear(struct stack_cache *cache, uint64_t now)
{
	TABLE_EACH(uint32_t, branch, &cache->branches)
		cache->writer->remove_branch(cache->context, table_key(branch));
	stack_cache_free(cache);
	cache->writer->start_epochs(cache->context);
	cache->quiet_until = now + QUIET_NS;
}

/* In two writes, so that no program sees the branch without its value. */
static void add_short_cut(struct stack_cache *cache, const struct branch_key *key, uint32_t start)
{
	struct step *fork = &cache->steps.items[key->step];

	if (fork->other_step)
		return;
	fork->other = key->value;
	if (!cache->writer->write_steps(cache->context, key->step, fork, 1))
		return;
	fork->other_step = start;
	cache->writer->write_steps(cache->context, key->step, fork, 1);
}

/* Adds the steps of PATH, and only then the branch that leads to them. False if it is full. */
static bool add_branch(struct stack_cache *cache, const struct branch_key *key,
		       const struct step *path, uint32_t count)
{
	uint32_t start = cache->steps.count, *branch;

	if (start + count > cache->capacity)
		return false;
	if (!VEC_APPEND(&cache->steps, path, count) ||
	    !cache->writer->write_steps(cache->context, start, path, count))
		return true;
	branch = table_get(&cache->branches, key, sizeof(*key), sizeof(*branch));
	if (!branch)
		return true;
	*branch = start;
	if (!cache->writer->add_branch(cache->context, key, start))
		return false;
	if (!(key->step & FIRST_STEP))
		add_short_cut(cache, key, start);
	return true;
}

void stack_cache_teach(struct stack_cache *cache, const struct stack_end_record *copy,
		       const struct unwound_stack *stack, uint32_t id, uint64_t now)
{
	struct branch_key key = { .value = copy->ip, .step = copy->epoch, .tgid = copy->tgid };
	struct step path[UNWIND_MAX_INPUTS + 1];
	uint32_t count = stack->input_count, done = 0, *branch;

	if (now < cache->quiet_until)
		return;
	for (uint32_t i = 0; i < count; i++)
		path[i] = step_for(&stack->inputs[i], copy->sp);
	path[count++] = (struct step){ .expected = id, .flags = STEP_LAST };
	while ((branch = table_find(&cache->branches, &key, sizeof(key)))) {
		for (uint32_t at = *branch;; at++) {
			const struct step *known = &cache->steps.items[at], *wanted = &path[done++];

			if (known->flags != wanted->flags || known->offset != wanted->offset ||
			    known->flags & STEP_LAST)
				return;
			if (known->expected != wanted->expected) {
				key = (struct branch_key){ .value = wanted->expected, .step = at };
				break;
			}
		}
	}
	if (!add_branch(cache, &key, path + done, count - done))
		clear(cache, now);
}

void stack_cache_free(struct stack_cache *cache)
{
	VEC_FREE(&cache->steps);
	table_free(&cache->branches);
}
