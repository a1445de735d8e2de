#include "collect/stack_cache.h"

#include "base/clock.h"

#include <string.h>

/* After that no program can still be walking the steps that were cleared. */
#define QUIET_NS (100 * MILLISECOND)
#define MOST_PREFIXES 1024

static struct step step_for(const struct unwind_input *input, uint64_t sp)
{
	return (struct step){
		.expected = input->points_to_stack ? input->value - sp : input->value,
		.offset = input->offset,
		.flags = (input->in_register ? STEP_IN_REGISTER : 0) |
			 (input->points_to_stack ? STEP_RELATIVE : 0),
	};
}

/* A read costs more than its bytes do, so one serves as many steps as it can. */
static unsigned reach_of(const struct unwound_stack *stack, uint32_t index)
{
	uint32_t from = stack->inputs[index].offset, reach = 0;

	for (uint32_t i = index + 1; i < stack->input_count; i++) {
		uint32_t words = (stack->inputs[i].offset - from) / sizeof(uint64_t);

		if (stack->inputs[i].in_register)
			continue;
		if (words >= WINDOW_WORDS)
			break;
		reach = words > reach ? words : reach;
	}
	return reach;
}

static void fill_path(struct step *path, const struct unwound_stack *stack, uint32_t count,
		      uint64_t sp)
{
	for (uint32_t i = 0; i < count; i++) {
		path[i] = step_for(&stack->inputs[i], sp);
		path[i].reach = reach_of(stack, i);
	}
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

/* Makes AT a step from which a copy may resume. The first COUNT steps of PATH lead there. */
static void allow_resuming(struct stack_cache *cache, uint32_t at,
			   const struct stack_end_record *copy, const struct step *path,
			   uint32_t count)
{
	struct step *step = &cache->steps.items[at];
	struct known_prefix *prefix;

	if (!at || step->flags & STEP_RESUMES)
		return;
	prefix = table_get(&cache->prefixes, &at, sizeof(at),
			   sizeof(*prefix) + count * sizeof(*path));
	if (!prefix)
		return;
	prefix->epoch = copy->epoch;
	prefix->tgid = copy->tgid;
	prefix->count = count;
	memcpy(prefix->steps, path, count * sizeof(*path));
	step->flags |= STEP_RESUMES;
	cache->writer->write_steps(cache->context, at, step, 1);
}

/* Adds what the tree lacks of PATH. Returns where the step numbered WATCHED is, or 0. */
static uint32_t add_path(struct stack_cache *cache, const struct stack_end_record *copy,
			 const struct step *path, uint32_t count, uint32_t watched, uint64_t now)
{
	struct branch_key key = { .value = copy->ip, .step = copy->epoch, .tgid = copy->tgid };
	uint32_t done = 0, start = cache->steps.count, *branch;

	if (now < cache->quiet_until)
		return 0;
	while ((branch = table_find(&cache->branches, &key, sizeof(key)))) {
		for (uint32_t at = *branch;; at++) {
			const struct step *known = &cache->steps.items[at], *wanted = &path[done];

			if ((known->flags & ~STEP_RESUMES) != wanted->flags ||
			    known->offset != wanted->offset || known->flags & STEP_LAST)
				return 0;
			if (done++ == watched)
				return at;
			if (known->expected != wanted->expected) {
				key = (struct branch_key){ .value = wanted->expected, .step = at };
				break;
			}
		}
	}
	if (!add_branch(cache, &key, path + done, count - done))
		clear(cache, now);
	return cache->steps.count > start ? start + watched - done : 0;
}

void stack_cache_teach(struct stack_cache *cache, const struct stack_end_record *copy,
		       const struct unwound_stack *stack, uint32_t id, uint64_t now)
{
	struct step path[UNWIND_MAX_INPUTS + 1];
	uint32_t count = stack->input_count;

	fill_path(path, stack, count, copy->sp);
	path[count] = (struct step){ .expected = id, .flags = STEP_LAST };
	add_path(cache, copy, path, count + 1, count, now);
}

void stack_cache_teach_cut(struct stack_cache *cache, const struct stack_end_record *copy,
			   const struct unwound_stack *stack, uint64_t now)
{
	struct step path[UNWIND_MAX_INPUTS + 2];
	uint32_t count = stack->inputs_before_gap;

	if (cache->prefixes.count == MOST_PREFIXES)
		return;
	fill_path(path, stack, count, copy->sp);
	/* No word has this value, so each way on from here becomes a branch. */
	path[count] = step_for(&stack->gap, copy->sp);
	path[count].expected = 1ULL << 63;
	path[count + 1] = (struct step){ .flags = STEP_LAST };
	allow_resuming(cache, add_path(cache, copy, path, count + 2, count, now), copy, path,
		       count);
}

const struct known_prefix *stack_cache_prefix(const struct stack_cache *cache,
					      const struct stack_end_record *copy)
{
	const struct known_prefix *prefix =
		table_find(&cache->prefixes, &copy->resumed_step, sizeof(copy->resumed_step));

	/* The cache may have been emptied while the copy was on its way. */
	return prefix && prefix->epoch == copy->epoch && prefix->tgid == copy->tgid ? prefix : NULL;
}

bool known_prefix_read(const struct known_prefix *prefix, uint64_t sp, uint64_t address,
		       uint64_t *word)
{
	for (uint32_t i = 0; prefix && i < prefix->count; i++) {
		const struct step *step = &prefix->steps[i];

		if (!(step->flags & STEP_IN_REGISTER) && sp + step->offset == address) {
			*word = step->expected + (step->flags & STEP_RELATIVE ? sp : 0);
			return true;
		}
	}
	return false;
}

void stack_cache_free(struct stack_cache *cache)
{
	VEC_FREE(&cache->steps);
	table_free(&cache->branches);
	table_free(&cache->prefixes);
}
