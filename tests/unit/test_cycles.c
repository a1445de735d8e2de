/* Which cycles of a graph are xruns, and who is blamed. Times are in microseconds. */
#include "base/clock.h"
#include "collect/graphs/cycles.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define PERIOD 10000
#define WORK 1000

static const struct chain_source no_log;
static struct chains chains = { .source = &no_log };
static const struct turns no_turns;
static struct books books;
static struct cycles cycles;
static struct live_member *driver, *synth, *reverb, *limiter;
static uint64_t due;

static struct live_member *add_member(const char *name)
{
	struct live_member *member = books_add_member(cycles.graph);

	books_name_member(cycles.graph, member, name, 0);
	return member;
}

static struct run_id begin(uint64_t start)
{
	struct run_id id = cycles_begin(&cycles, driver, due * MICROSECOND, start * MICROSECOND,
					PERIOD * MICROSECOND);

	cycles_find(&cycles, id)->end = start * MICROSECOND;
	due = start + PERIOD; /* as is guessed of a driver that does not say */
	return id;
}

static struct run_id after(struct run_id waker, struct live_member *member, uint64_t wait,
			   uint64_t work)
{
	struct run_id id = cycles_signal(&cycles, member, waker, cycles_find(&cycles, waker)->end);
	struct run *run = cycles_find(&cycles, id);

	run->start = run->signal + wait * MICROSECOND;
	run->end = run->start + work * MICROSECOND;
	return id;
}

static void chain(uint64_t start, uint64_t first, uint64_t second, uint64_t third)
{
	after(after(after(begin(start), synth, 0, first), reverb, 0, second), limiter, 0, third);
}

static void usual_cycle(uint64_t start)
{
	chain(start, WORK, WORK, WORK);
}

static int set_up(void **state)
{
	(void)state;
	books = (struct books){ .keep = 8, .chains = &chains };
	cycles = (struct cycles){ books_add_graph(&books, SERVER_JACK, 7), .turns = &no_turns };
	driver = add_member("driver");
	driver->is_driver = true;
	synth = add_member("synth");
	reverb = add_member("reverb");
	limiter = add_member("limiter");
	due = 100 * SECOND / MICROSECOND;
	for (int i = 0; i < 40; i++)
		usual_cycle(due);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	cycles_free(&cycles);
	books_free(&books);
	return 0;
}

static uint64_t xruns(void)
{
	cycles_flush(&cycles, due * MICROSECOND + SECOND);
	return cycles.graph->counts[BOOK_OF_RUN].xruns;
}

/* BLAMED is NULL if the xrun is to count against nobody. */
static void assert_one_xrun(const char *culprit, const struct live_member *blamed)
{
	const struct kept_glitch *kept;

	assert_int_equal(xruns(), 1);
	kept = books.glitches[BOOK_OF_RUN].items;
	assert_string_equal(kept->glitch.culprit == NO_STEP
				    ? "nobody"
				    : kept->steps.items[kept->glitch.culprit].name,
			    culprit);
	VEC_EACH(member, &cycles.graph->members)
		assert_int_equal((*member)->counts[BOOK_OF_RUN].blamed, *member == blamed);
}

static void a_spike_that_fits_is_no_xrun(void **state)
{
	(void)state;
	chain(due, WORK, 7900, WORK);
	usual_cycle(due);
	assert_int_equal(xruns(), 0);
}

static void the_member_that_runs_when_time_is_up_is_not_blamed(void **state)
{
	(void)state;
	chain(due, WORK, 8500, WORK);
	assert_one_xrun("reverb", reverb);
}

static void a_cycle_behind_a_stall_is_of_that_xrun(void **state)
{
	(void)state;
	chain(due, WORK, 18000, WORK);
	after(after(begin(due), synth, 0, WORK), reverb, 8500, WORK);
	assert_one_xrun("reverb", reverb);
	assert_int_equal(cycles.graph->counts[BOOK_OF_RUN].missed_cycles, 2);
}

static void a_member_that_shares_a_thread_is_not_blamed_for_its_wait(void **state)
{
	struct run_id start = begin(due);

	(void)state;
	after(start, synth, 0, 9500);
	after(start, reverb, 9500, WORK);
	assert_one_xrun("synth", synth);
}

static void many_small_delays_are_nobodys_fault(void **state)
{
	(void)state;
	for (uint64_t work = WORK; work <= 3300; work += 10)
		chain(due, work, work, work);
	chain(due, 3400, 3400, 3400);
	assert_one_xrun("nobody", NULL);
}

static void a_driver_that_drifts_and_then_catches_up_is_the_culprit(void **state)
{
	(void)state;
	for (int i = 0; i < 10; i++)
		usual_cycle(due + 800);
	usual_cycle(due);
	usual_cycle(due - 8000);
	assert_one_xrun("driver", NULL);
}

static void catching_up_after_a_late_driver_is_one_xrun(void **state)
{
	(void)state;
	usual_cycle(due + 25000);
	usual_cycle(due - PERIOD + 3100);
	usual_cycle(due - PERIOD + 2000);
	assert_one_xrun("driver", NULL);
}

static void freewheeling_has_no_deadline(void **state)
{
	(void)state;
	cycles.is_freewheeling = true;
	chain(due - PERIOD + 2000, WORK, 30000, WORK);
	assert_int_equal(xruns(), 0);
	assert_int_equal(cycles.graph->counts[BOOK_OF_RUN].cycles, 40);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_spike_that_fits_is_no_xrun),
		TEST(the_member_that_runs_when_time_is_up_is_not_blamed),
		TEST(a_cycle_behind_a_stall_is_of_that_xrun),
		TEST(a_member_that_shares_a_thread_is_not_blamed_for_its_wait),
		TEST(many_small_delays_are_nobodys_fault),
		TEST(a_driver_that_drifts_and_then_catches_up_is_the_culprit),
		TEST(catching_up_after_a_late_driver_is_one_xrun),
		TEST(freewheeling_has_no_deadline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
