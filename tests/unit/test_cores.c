#include "process/cores.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include <cmocka.h>

static cpu_set_t own_cores(void)
{
	cpu_set_t cores;

	assert_int_equal(sched_getaffinity(0, sizeof(cores), &cores), 0);
	return cores;
}

static void a_claim_pins_at_its_priority_and_is_undone(void **state)
{
	cpu_set_t before = own_cores(), during, after;
	int nice = getpriority(PRIO_PROCESS, 0);
	struct claim claim = cores_claim(7);
	struct sched_param priority;

	(void)state;
	during = own_cores();
	sched_getparam(0, &priority);
	cores_release(&claim);
	after = own_cores();
	assert_true(CPU_EQUAL(&before, &after));
	assert_int_equal(getpriority(PRIO_PROCESS, 0), nice);
	if (!claim.raised)
		skip();
	assert_int_equal(CPU_COUNT(&during), 1);
	assert_int_equal(priority.sched_priority, 7);
	assert_int_equal(sched_getscheduler(0), SCHED_OTHER);
}

static void a_claim_leaves_a_chosen_policy_alone(void **state)
{
	struct claim claim;

	(void)state;
	assert_int_equal(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }), 0);
	claim = cores_claim(7);
	assert_int_equal(sched_getscheduler(0), SCHED_BATCH);
	cores_release(&claim);
	assert_int_equal(sched_getscheduler(0), SCHED_BATCH);
}

static void a_claim_outranks_no_thread_that_cannot_move(void **state)
{
	(void)state;
	assert_int_equal(cores_claim_priority(&(struct retreat){ .has_pinned = true }), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_claim_pins_at_its_priority_and_is_undone),
		cmocka_unit_test(a_claim_leaves_a_chosen_policy_alone),
		cmocka_unit_test(a_claim_outranks_no_thread_that_cannot_move),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
