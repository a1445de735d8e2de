/* Choosing and inferring periods from replayed calls. */
#include "replay.h"

#include "clocks/reader.h"
#include "model/figures.h"

static struct cbt_snapshot *snapshot;

static const struct node *root(void)
{
	cbt_snapshot_free(snapshot);
	snapshot = replay_snapshot(WHOLE_RUN);
	return &snapshot->nodes.items[0];
}

static int begin(void **state)
{
	(void)state;
	replay_begin((struct callback){ 0 });
	return 0;
}

static int end(void **state)
{
	cbt_snapshot_free(snapshot);
	snapshot = NULL;
	return replay_end(state);
}

static void ten_steady_intervals_give_a_period(void **state)
{
	(void)state;
	replay_ticks(1, 20 * MS, MS);
	assert_int_equal(root()->period_source, PERIOD_NONE);
	replay_ticks(1, 20 * MS, MS);
	assert_int_equal(root()->period_source, PERIOD_INFERRED);
	assert_int_equal(root()->period_ns, 20 * MS);
	assert_int_equal(root()->deadline_ns, 20 * MS);
	assert_int_equal(root()->interval.count, 10);
	assert_int_equal(replay.streams[0].pace.deadline, 20 * MS);
	assert_int_equal(root()->periods.count, 0);
}

static void calls_that_set_their_own_pace_have_none(void **state)
{
	(void)state;
	for (uint64_t i = 0; i < 40; i++) {
		replay_call(0, 5 * MS, 4900000);
		replay_call(1, 200000, 1000);
		replay_call(2, (1 + i % 4 * 3) * MS, 1000);
	}
	replay_drain();
	assert_int_equal(root()->duration.count, 120);
	assert_int_equal(root()->period_ns, 0);
}

static void each_thread_is_judged_by_its_own_period(void **state)
{
	(void)state;
	for (int tick = 0; tick < 10; tick++) {
		replay_calls(0, 2 * MS, 100000);
		replay_calls(1, 20 * MS, 5 * MS);
		replay_drain();
	}
	assert_int_equal(root()->late + root()->gaps, 0);
	assert_int_equal(root()->period_ns, 2 * MS);
	assert_int_equal(root()->periods.count, 2);
	assert_memory_equal(&root()->periods.items[1],
			    (&(struct period_group){ 20 * MS, 50, 250 * MS, 5 * MS }),
			    sizeof(struct period_group));
	replay_call(0, 2 * MS, 3 * MS);
	replay_call(1, 20 * MS, 19 * MS);
	replay_drain();
	assert_int_equal(root()->late, 1);
	assert_int_equal(snapshot->late_calls.items[0].tid, PID);
}

static void a_slow_call_before_the_period_is_judged_again(void **state)
{
	(void)state;
	replay_call(0, 10 * MS, 30 * MS);
	replay_call(1, 50 * MS, 30 * MS);
	replay_ticks(1, 10 * MS, MS);
	assert_int_equal(root()->late, 1);
	assert_int_equal(root()->late_by_cause[CAUSE_CPU], 1);
	assert_int_equal(snapshot->late_calls.count, 1);
	assert_int_equal(snapshot->late_calls.items[0].tid, PID);
	assert_int_equal(snapshot->late_calls.items[0].deadline_ns, 10 * MS);
	assert_int_equal(snapshot->slowest_calls.items[0].tid, PID + 1);
}

static void the_gaps_of_a_longer_period_are_never_counted(void **state)
{
	(void)state;
	replay_ticks(3, 5 * MS, 1000);
	replay_call(0, 50 * MS, 1000);
	for (int tick = 0; tick < 6; tick++) {
		replay_ticks(1, 20 * MS, 1000);
		assert_in_range(root()->gaps, 0, 1);
	}
	assert_int_equal(replay.period_changes, 1);
	assert_true(period_is_near(replay.streams[0].pace.period, 20 * MS));
	assert_int_equal(root()->gaps, 1);
	assert_int_equal(snapshot->late_calls.count, 1);
	assert_int_equal(snapshot->late_calls.items[0].duration_ns, 45 * MS);
}

static void an_overload_is_not_taken_for_a_new_period(void **state)
{
	(void)state;
	replay_ticks(2, 5 * MS, MS);
	replay_ticks(5, 10 * MS, 7 * MS);
	assert_int_equal(root()->period_ns, 5 * MS);
	assert_int_equal(root()->late, 50);
}

static void a_new_thread_in_an_old_stream_starts_afresh(void **state)
{
	(void)state;
	for (int life = 0; life < 100; life++) {
		replay_ticks(2, life % 2 ? 2 * MS : 20 * MS, life % 2 ? MS : 5 * MS);
		replay.streams[0].state = STREAM_DRAINING;
		replay_drain();
	}
	assert_int_equal(replay.period_changes, 0);
	assert_int_equal(root()->late + root()->gaps, 0);
	assert_int_equal(root()->periods.count, 2);
	assert_int_equal(root()->periods.items[0].count, 50 * 100);
	assert_int_equal(root()->periods.items[1].count, 50 * 10);
}

static void short_lived_threads_show_a_period_together(void **state)
{
	(void)state;
	for (unsigned thread = 0; thread < 2; thread++) {
		assert_int_equal(replay.node.inherited.period, 0);
		replay_calls(thread, 20 * MS, MS);
		replay_call(thread, 20 * MS, 28 * MS);
		replay.streams[thread].state = STREAM_DRAINING;
		replay_drain();
	}
	assert_int_equal(replay.node.inherited.period, 20 * MS);
	assert_int_equal(root()->period_ns, 20 * MS);
	assert_int_equal(root()->late, 2);
}

static void a_long_life_lends_its_period_only_to_a_short_one_that_agrees(void **state)
{
	(void)state;
	replay_ticks(2, 20 * MS, MS);
	for (uint64_t thread = 0; thread < 3; thread++) {
		assert_int_equal(replay.node.inherited.period, 0);
		if (thread)
			replay_call(thread, thread == 1 ? 90 * MS : 20 * MS, 28 * MS);
		replay.streams[thread].state = STREAM_DRAINING;
		replay_drain();
	}
	assert_int_equal(replay.node.inherited.period, 20 * MS);
	assert_int_equal(root()->late, 1);
}

static void a_given_period_stays(void **state)
{
	(void)state;
	replay_begin((struct callback){ .period_ns = 5 * MS, .deadline_share = 0.5 });
	replay_ticks(3, 20 * MS, 3 * MS);
	assert_int_equal(root()->period_source, PERIOD_GIVEN);
	assert_int_equal(root()->deadline_ns, 2500000);
	assert_int_equal(root()->late, 15);
	assert_int_equal(root()->gaps, 15);
}

static void a_declared_period_ends_inference(void **state)
{
	const struct scope_period_record declared = { { .pid = PID }, 0x1000, 25 * MS };

	(void)state;
	replay_begin((struct callback){ .kind = CALLBACK_SCOPE, .instance.wanted = true });
	replay.node.instance = 0x1000;
	collector_name_instance(replay.collector, PID, 0x1000, "hotkeys", 0);
	replay_ticks(2, 10 * MS, MS);
	collector_declare_period(replay.collector, &declared);
	replay_ticks(2, 10 * MS, MS);
	assert_string_equal(root()->name, "hotkeys");
	assert_int_equal(root()->period_source, PERIOD_DECLARED);
	assert_int_equal(root()->period_ns, 25 * MS);
	assert_int_equal(replay.streams[0].pace.period, 0);
}

static void declare_clock(uint64_t period, uint64_t buffer, bool is_own)
{
	replay.clock = (struct clock){ .is_own = is_own };
	clock_set_times(&replay.clock, period, buffer);
}

static void a_stream_that_is_always_too_slow_keeps_its_clock(void **state)
{
	(void)state;
	declare_clock(5 * MS, 0, true);
	replay_ticks(5, 10 * MS, 7 * MS);
	assert_int_equal(root()->period_source, PERIOD_DECLARED);
	assert_int_equal(root()->period_ns, 5 * MS);
	assert_true(root()->late >= 40);
}

static void a_deep_buffer_is_the_deadline(void **state)
{
	(void)state;
	declare_clock(10 * MS, 40 * MS, true);
	replay_ticks(3, 10 * MS, MS);
	replay_call(0, 35 * MS, 25 * MS);
	replay_ticks(2, 10 * MS, MS);
	assert_int_equal(root()->deadline_ns, 30 * MS);
	assert_int_equal(root()->late + root()->gaps, 0);
	replay_call(0, 45 * MS, 35 * MS);
	replay_ticks(2, 10 * MS, MS);
	assert_int_equal(root()->late, 1);
	assert_int_equal(root()->gaps, 1);
}

static void a_thread_that_wakes_with_its_backend_has_that_ones_gaps(void **state)
{
	(void)state;
	declare_clock(10 * MS, 0, true);
	replay.clock.backend_silence = 11 * MS;
	replay_ticks(3, 2 * MS, MS);
	replay_call(0, 10 * MS, MS);
	replay_call(0, 14 * MS, MS);
	replay_ticks(2, 2 * MS, MS);
	assert_int_equal(root()->period_ns, 10 * MS);
	assert_int_equal(root()->gaps, 1);
}

static void a_clock_of_another_rhythm_is_not_taken(void **state)
{
	(void)state;
	declare_clock(5 * MS, 0, false);
	replay_ticks(5, 20 * MS, 7 * MS);
	assert_int_equal(root()->period_source, PERIOD_INFERRED);
	assert_int_equal(root()->period_ns, 20 * MS);
	assert_int_equal(root()->late + root()->gaps, 0);
}

static void a_paused_stream_has_no_gap(void **state)
{
	(void)state;
	declare_clock(10 * MS, 0, true);
	replay_ticks(3, 10 * MS, MS);
	replay.clock.is_paused = true;
	for (int tick = 0; tick < 5; tick++)
		replay_drain();
	replay.clock.is_paused = false;
	replay_call(0, 500 * MS, MS);
	replay_ticks(3, 10 * MS, MS);
	assert_int_equal(root()->gaps, 0);
}

static void the_calls_of_one_period_add_up_to_its_load(void **state)
{
	const struct node *node;

	(void)state;
	replay_begin((struct callback){ .period_ns = 20 * MS });
	replay_ticks(3, 5 * MS, 2 * MS);
	node = root();
	assert_float_equal(node_load(snapshot, node).mean, 0.4, 0.001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(ten_steady_intervals_give_a_period, begin, end),
		cmocka_unit_test_setup_teardown(calls_that_set_their_own_pace_have_none, begin,
						end),
		cmocka_unit_test_setup_teardown(each_thread_is_judged_by_its_own_period, begin,
						end),
		cmocka_unit_test_setup_teardown(a_slow_call_before_the_period_is_judged_again,
						begin, end),
		cmocka_unit_test_setup_teardown(the_gaps_of_a_longer_period_are_never_counted,
						begin, end),
		cmocka_unit_test_setup_teardown(an_overload_is_not_taken_for_a_new_period, begin,
						end),
		cmocka_unit_test_setup_teardown(a_new_thread_in_an_old_stream_starts_afresh, begin,
						end),
		cmocka_unit_test_setup_teardown(short_lived_threads_show_a_period_together, begin,
						end),
		cmocka_unit_test_setup_teardown(
			a_long_life_lends_its_period_only_to_a_short_one_that_agrees, begin, end),
		cmocka_unit_test_setup_teardown(a_stream_that_is_always_too_slow_keeps_its_clock,
						begin, end),
		cmocka_unit_test_setup_teardown(a_deep_buffer_is_the_deadline, begin, end),
		cmocka_unit_test_setup_teardown(a_clock_of_another_rhythm_is_not_taken, begin, end),
		cmocka_unit_test_setup_teardown(
			a_thread_that_wakes_with_its_backend_has_that_ones_gaps, begin, end),
		cmocka_unit_test_setup_teardown(a_paused_stream_has_no_gap, begin, end),
		cmocka_unit_test_teardown(the_calls_of_one_period_add_up_to_its_load, end),
		cmocka_unit_test_teardown(a_given_period_stays, end),
		cmocka_unit_test_teardown(a_declared_period_ends_inference, end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
