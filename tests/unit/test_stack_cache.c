/* The tree that is written for BPF, walked here as BPF walks it. */
#include "in_memory.h"

#include "base/clock.h"
#include "collect/stack_cache.h"

#define CAPACITY 4096
#define DEPTH 4
#define SP 0x7000

/* Word 1 is a frame pointer, and the others are return addresses. */
struct made_up_stack {
	uint64_t sp, words[DEPTH];
	uint32_t tgid;
};

static struct step steps[CAPACITY];
static struct table branches;
static uint32_t epoch;
static struct stack_cache cache;

static bool write_steps(void *context, uint32_t first, const struct step *from, uint32_t count)
{
	(void)context;
	assert_true(first + count <= cache.capacity);
	memcpy(&steps[first], from, count * sizeof(*from));
	return true;
}

static bool add_branch(void *context, const struct branch_key *key, uint32_t step)
{
	(void)context;
	*(uint32_t *)table_get(&branches, key, sizeof(*key), sizeof(step)) = step;
	return true;
}

static void remove_branch(void *context, const struct branch_key *key)
{
	(void)context;
	table_remove(&branches, table_find(&branches, key, sizeof(*key)));
}

static void start_epochs(void *context)
{
	(void)context;
	epoch++;
}

static int begin(void **state)
{
	static const struct stack_cache_writer writer = { write_steps, add_branch, remove_branch,
							  start_epochs };

	(void)state;
	cache = (struct stack_cache){ &writer, .capacity = CAPACITY };
	return 0;
}

static int end(void **state)
{
	(void)state;
	stack_cache_free(&cache);
	table_free(&branches);
	return 0;
}

/* Each NUMBER below 256 gives another, and many share their inner frames. */
static struct made_up_stack stack_number(uint64_t number)
{
	return (struct made_up_stack){
		SP, { number % 4, SP + 64 + number / 4 % 4, number / 16 % 4, number / 64 }, 1
	};
}

static void teach(struct made_up_stack stack, uint32_t id, uint64_t now)
{
	static struct unwound_stack unwound = { .input_count = DEPTH };
	const struct stack_end_record copy = { .tgid = stack.tgid,
					       .epoch = epoch | FIRST_STEP,
					       .sp = stack.sp };

	for (uint32_t i = 0; i < DEPTH; i++)
		unwound.inputs[i] = (struct unwind_input){ .points_to_stack = i == 1,
							   .offset = 8 * i,
							   .value = stack.words[i] };
	stack_cache_teach(&cache, &copy, &unwound, id, now);
}

static uint64_t recognise(struct made_up_stack stack)
{
	struct branch_key key = { .step = epoch | FIRST_STEP, .tgid = stack.tgid };
	const uint32_t *branch;

	while ((branch = table_find(&branches, &key, sizeof(key)))) {
		for (uint32_t at = *branch;;) {
			const struct step *step = &steps[at];
			uint64_t value = stack.words[step->offset / 8];

			if (step->flags & STEP_LAST)
				return step->expected;
			value -= step->flags & STEP_RELATIVE ? stack.sp : 0;
			if (value == step->expected) {
				at++;
			} else if (step->other_step && value == step->other) {
				at = step->other_step;
			} else {
				key = (struct branch_key){ .value = value, .step = at };
				break;
			}
		}
	}
	return 0;
}

static void each_stack_is_recognised_only_once_it_is_taught(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < 256; i++) {
		uint32_t number = i * 37 % 256;

		assert_int_equal(recognise(stack_number(number)), 0);
		teach(stack_number(number), number + 1, SECOND);
	}
	for (uint32_t number = 0; number < 256; number++)
		assert_int_equal(recognise(stack_number(number)), number + 1);
}

static void a_known_stack_takes_no_more_room(void **state)
{
	(void)state;
	teach(stack_number(9), 1, SECOND);
	teach(stack_number(9), 1, SECOND);
	assert_int_equal(cache.steps.count, DEPTH + 1);
}

static void it_holds_on_another_thread_but_not_in_another_process_or_epoch(void **state)
{
	struct made_up_stack stack = stack_number(9);

	(void)state;
	teach(stack, 1, SECOND);
	stack.sp += 0x100000;
	stack.words[1] += 0x100000;
	assert_int_equal(recognise(stack), 1);
	stack.tgid++;
	assert_int_equal(recognise(stack), 0);
	epoch++;
	assert_int_equal(recognise(stack_number(9)), 0);
}

static void a_full_cache_is_emptied_and_rests_before_it_learns_again(void **state)
{
	(void)state;
	cache.capacity = 2 * DEPTH;
	teach(stack_number(0), 1, SECOND);
	teach(stack_number(1), 2, SECOND);
	assert_int_equal(branches.count, 0);
	teach(stack_number(1), 2, SECOND + MILLISECOND);
	assert_int_equal(recognise(stack_number(1)), 0);
	teach(stack_number(1), 2, 2 * SECOND);
	assert_int_equal(recognise(stack_number(1)), 2);
	assert_int_equal(recognise(stack_number(0)), 0);
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

static void a_read_reaches_as_far_as_the_window_allows(void **state)
{
	static const uint32_t words[] = { 1, 40, WINDOW_WORDS, WINDOW_WORDS + 1, 50000 };
	static const unsigned reaches[] = { WINDOW_WORDS - 1, WINDOW_WORDS - 39, 1, 0, 0 };
	static struct unwound_stack unwound = { .input_count = ARRAY_LENGTH(words) };

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		unwound.inputs[i].offset = 8 * words[i];
	stack_cache_teach(&cache, &(struct stack_end_record){ .epoch = FIRST_STEP }, &unwound, 1,
			  0);
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		assert_int_equal(steps[i].reach, reaches[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CACHE_TEST(each_stack_is_recognised_only_once_it_is_taught),
		CACHE_TEST(a_known_stack_takes_no_more_room),
		CACHE_TEST(it_holds_on_another_thread_but_not_in_another_process_or_epoch),
		CACHE_TEST(a_full_cache_is_emptied_and_rests_before_it_learns_again),
		CACHE_TEST(a_read_reaches_as_far_as_the_window_allows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
