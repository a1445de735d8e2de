/* Made-up watches of a thread of this program: what noise must not do to a choice. */
#include "in_memory.h"

#include "binary/module_set.h"
#include "discover/discovery.h"

#include <math.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MS 1000000
#define LOOK_NS (300ULL * MS)

static const struct wait_identity outer = { .syscall = SYS_futex, .object = 1, .sp = 0x9000 };
static const struct wait_identity inner = { .syscall = SYS_futex, .object = 2, .sp = 0x8000 };

static struct module_set *modules;
static struct process *self;
static struct cbt_options *options;
static struct plan *plan;
static struct discovery *discovery;
static struct watch watch;
static uint64_t sleeps, seed;

/* Discovery reads a thread's real CPU time too, so the busy main thread will not do. */
static _Atomic pid_t sleeper;

static void *sleep_for_good(void *unused)
{
	for (sleeper = gettid();;)
		pause();
	return unused;
}

static int start_sleeper(void **state)
{
	pthread_t thread;

	(void)state;
	if (pthread_create(&thread, NULL, sleep_for_good, NULL) || pthread_detach(thread))
		return -1;
	while (!sleeper)
		usleep(1000);
	return 0;
}

static double uniform(void)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return ((double)(seed >> 33) + 1) / 0x1p31;
}

static void wake(const struct wait_identity *wait, double at_ms, bool slept)
{
	struct wait_sample *sample = VEC_ADD(&watch.samples);

	assert_non_null(sample);
	sleeps += slept;
	*sample = (struct wait_sample){ .tid = sleeper,
					.wait = *wait,
					.returned_at = (uint64_t)((1000 + at_ms) * MS),
					.sleeps = sleeps };
}

static void show_watch(void)
{
	watch.duration_ns = LOOK_NS;
	assert_int_equal(discovery_add_watch(discovery, &watch, NULL), 0);
	VEC_FREE(&watch.samples);
}

static void show_steady(const struct wait_identity *wait)
{
	for (int i = 0; i < 60; i++)
		wake(wait, 5.0 * i + uniform(), true);
	show_watch();
}

static void show_random(void)
{
	double mean = 2 + 40 * uniform(), at = 0;

	while (at < 300) {
		wake(&outer, at, true);
		at -= mean * log(uniform());
	}
	show_watch();
}

static const struct thread_choice *latest_choice(size_t count)
{
	assert_int_equal(plan->threads.count, count);
	return &plan->threads.items[count - 1];
}

static void jitter_hides_neither_wait_pattern_nor_period(void **state)
{
	(void)state;
	assert_true(discovery_wants_watch(discovery));
	show_steady(&outer);
	assert_false(latest_choice(1)->only_when_blocking);
	assert_uint_in_range(plan->callbacks.items[0].period_ns, 4950000, 5050000);
	assert_false(discovery_wants_watch(discovery));
}

static void random_wake_ups_are_never_a_cycle(void **state)
{
	(void)state;
	for (int i = 0; i < 500; i++)
		show_random();
	assert_int_equal(plan->threads.count, 0);
}

static void a_choice_outlasts_noise_and_a_stall(void **state)
{
	(void)state;
	show_steady(&outer);
	show_random();
	show_watch();
	show_steady(&inner);
	show_steady(&outer);
	show_steady(&inner);
	assert_int_equal(latest_choice(1)->wait.sp, outer.sp);
}

static void a_wait_that_moved_is_followed_in_the_same_callback(void **state)
{
	struct wait_identity moved = outer;

	(void)state;
	moved.object = 7;
	show_steady(&outer);
	show_steady(&moved);
	assert_int_equal(latest_choice(2)->wait.object, 7);
	assert_int_equal(plan->callbacks.count, 1);
}

static void the_outer_wait_wins_though_the_inner_is_longer(void **state)
{
	(void)state;
	for (int i = 0; i < 30; i++) {
		wake(&outer, 10.0 * i, true);
		wake(&inner, 10.0 * i + 7, true);
	}
	show_watch();
	assert_int_equal(latest_choice(1)->wait.sp, outer.sp);
}

static void a_repeated_wait_counts_only_when_it_sleeps(void **state)
{
	(void)state;
	for (int i = 0; i < 30; i++) {
		wake(&outer, 10.0 * i, true);
		wake(&outer, 10.0 * i + 0.1, false);
	}
	show_watch();
	assert_true(latest_choice(1)->only_when_blocking);
	assert_uint_in_range(plan->callbacks.items[0].period_ns, 9999000, 10001000);
}

static void two_wake_ups_a_period_are_no_cycle(void **state)
{
	(void)state;
	for (int first = 0; first < 2; first++) {
		for (int i = first; i < 200 + first; i++)
			wake(&outer, 2.5 * (i - i % 2) + 0.5 * (i % 2), true);
		show_watch();
	}
	assert_int_equal(plan->threads.count, 0);
}

/* Naps of 10.5 ms, with a millisecond of work at the first wake-up after each FRAME_MS. */
static void show_naps(unsigned flags, double frame_ms, double for_ms)
{
	const struct wait_identity nap = { .syscall = SYS_clock_nanosleep, .operation = flags };
	uint64_t cpu_ns = 0;
	double due = 0;

	for (int i = 0; 10.5 * i < for_ms; i++) {
		wake(&nap, 10.5 * i, true);
		watch.samples.items[i].cpu_ns = cpu_ns;
		cpu_ns += 10.5 * i >= due ? MS : MS / 30;
		due += 10.5 * i >= due ? frame_ms : 0;
	}
	show_watch();
}

static void a_loop_that_naps_has_the_period_of_its_frames(void **state)
{
	(void)state;
	show_naps(0, 1000 / 30.0, 300);
	assert_true(discovery_wants_watch(discovery));
	assert_int_equal(plan->threads.count, 0);
	show_naps(0, 1000 / 30.0, 600);
	assert_true(plan->callbacks.items[0].polls);
	assert_uint_in_range(plan->callbacks.items[0].period_ns, 33000000, 33700000);
}

static void work_in_every_fourth_cycle_is_no_other_period(void **state)
{
	(void)state;
	show_naps(0, 4 * 10.5, 900);
	assert_uint_in_range(plan->callbacks.items[0].period_ns, 10490000, 10510000);
}

static void an_absolute_sleep_is_no_nap(void **state)
{
	(void)state;
	show_naps(TIMER_ABSTIME, 1000 / 30.0, 300);
	assert_uint_in_range(plan->callbacks.items[0].period_ns, 10490000, 10510000);
}

static int set_up(void **state)
{
	(void)state;
	seed = 1;
	modules = module_set_new(NULL, 0, false);
	self = process_open(getpid(), modules, NULL);
	options = cbt_options_new();
	cbt_options_set(options, "callback", "cycle", NULL);
	plan = plan_new(options, NULL);
	discovery = self && plan ? discovery_new(plan, self, NULL) : NULL;
	return discovery ? 0 : -1;
}

static int tear_down(void **state)
{
	(void)state;
	discovery_free(discovery);
	plan_free(plan);
	cbt_options_free(options);
	process_close(self);
	module_set_free(modules);
	return 0;
}

#define PLAN_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAN_TEST(jitter_hides_neither_wait_pattern_nor_period),
		PLAN_TEST(random_wake_ups_are_never_a_cycle),
		PLAN_TEST(a_choice_outlasts_noise_and_a_stall),
		PLAN_TEST(a_wait_that_moved_is_followed_in_the_same_callback),
		PLAN_TEST(the_outer_wait_wins_though_the_inner_is_longer),
		PLAN_TEST(two_wake_ups_a_period_are_no_cycle),
		PLAN_TEST(a_repeated_wait_counts_only_when_it_sleeps),
		PLAN_TEST(a_loop_that_naps_has_the_period_of_its_frames),
		PLAN_TEST(work_in_every_fourth_cycle_is_no_other_period),
		PLAN_TEST(an_absolute_sleep_is_no_nap),
	};

	return cmocka_run_group_tests(tests, start_sleeper, NULL);
}
