/* Made-up scheduler logs become chains of waits. Times are in microseconds. */
#include "in_memory.h"

#include "collect/chain/walk.h"
#include "model/names.h"

#define US UINT64_C(1000)
#define ORIGIN (5000000 * US)
#define FUTEX 203
#define READ 1
#define NANOSLEEP 231

enum {
	IDLE,
	AUDIO,
	WORKER,
	LOADER,
	HOG,
	KWORKER
};

static struct sched_log recorded;
static struct raw_chain chain;

static int set_up(void **state)
{
	(void)state;
	memset(&recorded, 0, sizeof(recorded));
	return 0;
}

/* Each thread has a core of its own, unless the test moves the entry. */
static struct log_entry *add(uint64_t at, uint32_t thread, enum log_kind kind, uint32_t other)
{
	struct log_entry *entry = &recorded.entries[recorded.taken++ % LOG_ENTRIES];

	*entry = (struct log_entry){ .at = ORIGIN + at * US,
				     .thread = thread,
				     .other = other,
				     .who = { .tid = thread, .in_kernel = thread == KWORKER },
				     .cpu = thread ?: other,
				     .kind = kind };
	return entry;
}

static void sleep_in(uint64_t at, uint32_t thread, uint16_t syscall, uint32_t object)
{
	struct log_entry *entry = add(at, thread, LOG_SLEPT, IDLE);

	entry->syscall = syscall;
	entry->detail = syscall == FUTEX ? DETAIL_FUTEX : 0;
	entry->object = object;
}

/* By an interrupt if the waker is IDLE. The thread runs a microsecond later. */
static void wake(uint64_t at, uint32_t waker, uint32_t thread)
{
	add(at, waker, LOG_WOKE, thread)->who.irq = waker ? 0 : IRQ_VECTOR;
	add(at + 1, IDLE, LOG_GAVE_WAY, thread);
}

/* "1 asleep, 2 running" */
static const char *walk(uint64_t from, uint64_t to)
{
	struct lost_time lost = {
		AUDIO,	      { .tid = AUDIO }, ORIGIN + from * US, ORIGIN + to * US,
		LINK_RUNNING, .is_gap = false
	};
	struct history history = { 0 };
	static struct long_text text;

	assert_true(history_cover(&history, &recorded, lost.from - LOOK_BACK_NS, lost.to));
	assert_true(walk_chain(&history, &lost, &chain));
	history_free(&history);
	text = long_text("%s", "");
	for (size_t i = 0; i < chain.count; i++)
		long_text_add(&text, "%s%u %s", i ? ", " : "", chain.links[i].who.tid,
			      link_state_names[chain.links[i].state]);
	return text.text;
}

static void a_wait_is_followed_to_whoever_held_the_last_ones_core(void **state)
{
	(void)state;
	sleep_in(10, WORKER, FUTEX, 0x100);
	add(50, LOADER, LOG_GAVE_WAY, HOG);
	wake(100, AUDIO, WORKER);
	sleep_in(110, AUDIO, FUTEX, 0x200);
	sleep_in(200, WORKER, FUTEX, 0x300);
	for (uint32_t i = 0; i < 3; i++)
		add(2000 + 2000 * i, HOG, LOG_SAMPLED, 0)->who.stack = i < 2 ? 7 : 8;
	add(9000, HOG, LOG_SLEPT, LOADER)->cpu = LOADER;
	wake(9100, LOADER, WORKER);
	wake(9200, WORKER, AUDIO);
	assert_string_equal(walk(0, 9300), "1 asleep, 2 asleep, 3 ready, 4 running");
	assert_int_equal(chain.links[0].ns[LINK_ASLEEP], 9090 * US);
	assert_int_equal(chain.links[2].ns[LINK_READY], 8800 * US);
	assert_true(chain.links[1].was_asked);
	assert_false(chain.links[2].was_asked);
	assert_int_equal(chain.links[3].samples, 3);
	assert_int_equal(chain.links[3].who.stack, 7);
}

static void slices(uint32_t last_object)
{
	for (uint64_t i = 0; i < 4; i++) {
		sleep_in(5000 * i + 10, AUDIO, FUTEX, 0x100 + i % 2 * 4);
		wake(5000 * i + 5000, IDLE, AUDIO);
	}
	sleep_in(20010, AUDIO, FUTEX, last_object);
	wake(21000, LOADER, AUDIO);
}

static void timed_slices_belong_to_the_thread_that_ended_the_last(void **state)
{
	slices(0x100);
	assert_string_equal(walk(0, 21100), "1 asleep, 3 running");
	assert_int_equal(chain.links[0].timeouts, 4);
	set_up(state);
	slices(0x900);
	assert_string_equal(walk(0, 21100), "1 asleep");
	assert_int_equal(chain.links[0].who.irq, IRQ_VECTOR);
}

static void many_short_waits_outweigh_the_longest(void **state)
{
	(void)state;
	sleep_in(10, AUDIO, FUTEX, 0x100);
	wake(3000, WORKER, AUDIO);
	for (uint64_t at = 4000; at < 12000; at += 2000) {
		sleep_in(at, AUDIO, FUTEX, 0x900);
		wake(at + 1500, LOADER, AUDIO);
	}
	assert_string_equal(walk(0, 12000), "1 asleep, 3 running");
	assert_int_equal(chain.links[1].ns[LINK_RUNNING], 6000 * US);
	assert_int_equal(chain.links[0].timeouts, 0);
}

static void a_sleepers_stack_comes_from_the_end_of_its_syscall(void **state)
{
	struct log_entry *resumed;

	(void)state;
	sleep_in(5, WORKER, READ, 3);
	sleep_in(10, AUDIO, FUTEX, 0x100);
	sleep_in(20, KWORKER, 0, 0);
	wake(8000, IDLE, KWORKER);
	wake(8100, KWORKER, WORKER);
	resumed = add(8101, WORKER, LOG_RESUMED, 0);
	resumed->syscall = READ;
	resumed->detail = DETAIL_FILE;
	resumed->who.stack = 9;
	wake(8200, WORKER, AUDIO);
	assert_string_equal(walk(0, 8300), "1 asleep, 2 asleep");
	assert_int_equal(chain.links[1].detail, DETAIL_FILE);
	assert_int_equal(chain.links[1].who.stack, 9);
}

static void a_wake_up_may_be_logged_before_its_sleep(void **state)
{
	(void)state;
	add(5, AUDIO, LOG_SAMPLED, 0);
	add(10, WORKER, LOG_WOKE, AUDIO);
	add(12, AUDIO, LOG_SLEPT, HOG);
	add(7000, HOG, LOG_SLEPT, AUDIO)->cpu = AUDIO;
	assert_string_equal(walk(0, 7100), "1 ready, 4 running");
}

static void what_the_log_has_lost_is_not_guessed(void **state)
{
	(void)state;
	sleep_in(10, AUDIO, FUTEX, 0x100);
	wake(9000, LOADER, AUDIO);
	for (uint64_t i = 0; i < LOG_ENTRIES - LOG_BLOCK_LIFE - 2 * LOG_BLOCK; i++)
		add(10000 + i, HOG, LOG_SAMPLED, 0);
	assert_string_equal(walk(0, 9100), "1 asleep, 3 running");
	for (uint64_t i = 0; i < LOG_ENTRIES / 2; i++)
		add(30000 + i, HOG, LOG_SAMPLED, 0);
	assert_string_equal(walk(0, 9100), "");
}

static void a_long_chain_is_cut(void **state)
{
	(void)state;
	sleep_in(1, AUDIO, FUTEX, 0);
	for (uint32_t i = 0; i < 20; i++) {
		sleep_in(2, 100 + i, FUTEX, 0);
		wake(9000 - 10 * i, 100 + i, i ? 99 + i : AUDIO);
	}
	walk(0, 9100);
	assert_int_equal(chain.count, MOST_LINKS - 1);
}

/* A sleep of 500 microseconds each time, with WORKER waking beside it at every fourth. */
static void poll_in_slices(uint64_t tries)
{
	for (uint64_t i = 0; i < tries; i++) {
		sleep_in(500 * i + 10, AUDIO, NANOSLEEP, 0);
		if (i % 4 == 3)
			sleep_in(500 * i + 20, WORKER, READ, 0);
		wake(500 * i + 500, IDLE, AUDIO);
	}
}

static void a_poll_belongs_to_the_thread_that_ended_a_job_in_its_last_try(void **state)
{
	(void)state;
	poll_in_slices(12);
	assert_string_equal(walk(0, 6010), "1 asleep");
	add(5700, LOADER, LOG_WOKE, HOG);
	sleep_in(5800, HOG, FUTEX, 0);
	assert_string_equal(walk(0, 6010), "1 asleep, 3 running");
	assert_true(chain.links[1].was_inferred);
	assert_int_equal(chain.links[0].timeouts, 11);
}

static void a_few_sleeps_are_no_poll(void **state)
{
	(void)state;
	poll_in_slices(3);
	sleep_in(1200, LOADER, FUTEX, 0);
	assert_string_equal(walk(0, 1510), "1 asleep");
}

static void another_process_ends_no_poll(void **state)
{
	(void)state;
	poll_in_slices(12);
	add(5700, HOG, LOG_SLEPT, IDLE)->who.pid = 77;
	assert_string_equal(walk(0, 6010), "1 asleep");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, set_up)
	const struct CMUnitTest tests[] = {
		TEST(a_wait_is_followed_to_whoever_held_the_last_ones_core),
		TEST(timed_slices_belong_to_the_thread_that_ended_the_last),
		TEST(many_short_waits_outweigh_the_longest),
		TEST(a_sleepers_stack_comes_from_the_end_of_its_syscall),
		TEST(a_wake_up_may_be_logged_before_its_sleep),
		TEST(what_the_log_has_lost_is_not_guessed),
		TEST(a_long_chain_is_cut),
		TEST(a_poll_belongs_to_the_thread_that_ended_a_job_in_its_last_try),
		TEST(a_few_sleeps_are_no_poll),
		TEST(another_process_ends_no_poll),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
