/* Replayed records and counters become snapshots: of the run, of windows, and past the limits. */
#include "replay.h"

static struct cbt_snapshot *snapshot;

static const struct node *root_of(enum recording_span span)
{
	cbt_snapshot_free(snapshot);
	snapshot = replay_snapshot(span);
	return &snapshot->nodes.items[0];
}

static int begin(void **state)
{
	(void)state;
	replay_begin((struct callback){ .period_ns = 10 * MS });
	replay_ticks(1, 10 * MS, MS);
	return 0;
}

static int end(void **state)
{
	cbt_snapshot_free(snapshot);
	snapshot = NULL;
	return replay_end(state);
}

static uint64_t lost(const char *reason)
{
	VEC_EACH(loss, &snapshot->losses)
		if (!strcmp(loss->reason, reason))
			return loss->count;
	return 0;
}

static void add_tally(struct tally_key key, uint32_t count)
{
	collector_add_tally(replay.collector, &key, &(struct tally){ .count = count });
}

static void each_call_is_in_one_window_with_exact_extremes(void **state)
{
	(void)state;
	assert_int_equal(root_of(WINDOW)->duration.count, 10);
	replay_ticks(2, 10 * MS, 3000001);
	assert_int_equal(root_of(WINDOW)->duration.min, 3000001);
	assert_int_equal(snapshot->nodes.items[0].duration.count, 20);
	assert_int_equal(snapshot->elapsed_ns, 2 * TICK);
	assert_int_equal(root_of(WINDOW)->duration.count, 0);
	assert_int_equal(root_of(WHOLE_RUN)->duration.sum, 10 * MS + 20 * 3000001ULL);
	assert_int_equal(root_of(WHOLE_RUN)->series.bins.count, 3);
	assert_int_equal(root_of(WHOLE_RUN)->pid, PID);
	collector_reset(replay.collector, replay_now());
	assert_int_equal(root_of(WHOLE_RUN)->duration.count, 0);
}

static void a_recording_does_not_change_with_the_collector(void **state)
{
	struct recording *recording;

	(void)state;
	collector_add_mark(replay.collector, replay.now, 0, "first");
	recording = collector_record(replay.collector, WHOLE_RUN, replay_now());
	replay_ticks(1, 10 * MS, 20 * MS);
	collector_reset(replay.collector, replay_now());
	snapshot = build_snapshot(recording, NULL);
	recording_free(recording);
	assert_int_equal(snapshot->nodes.items[0].duration.count, 10);
	assert_int_equal(snapshot->late_calls.count, 0);
	assert_int_equal(snapshot->mark_count, 1);
	assert_string_equal(snapshot->marks.items[0].text, "first");
}

static void a_call_cut_short_is_in_flight_in_one_window(void **state)
{
	(void)state;
	root_of(WINDOW);
	collector_add_cut_short(replay.collector, &(struct open_call_record){ .header.tid = 7 });
	assert_int_equal(root_of(WINDOW)->in_flight, 1);
	assert_int_equal(snapshot->open_calls.items[0].tid, 7);
	assert_int_equal(root_of(WINDOW)->in_flight, 0);
	assert_int_equal(snapshot->open_calls.count, 0);
	assert_int_equal(root_of(WHOLE_RUN)->in_flight, 1);
}

static void a_pause_stops_the_clock_and_leaves_open_calls_untimed(void **state)
{
	(void)state;
	collector_set_running(replay.collector, false, replay_now());
	collector_add_open_call(replay.collector, &(struct open_call_record){ .age_ns = MS }, false,
				&(struct process_thread){ 0 });
	replay.now += SECOND;
	assert_int_equal(root_of(WHOLE_RUN)->in_flight, 1);
	collector_set_running(replay.collector, true, replay_now());
	replay_drain();
	assert_int_equal(root_of(WHOLE_RUN)->in_flight, 0);
	assert_int_equal(root_of(WHOLE_RUN)->untimed, 1);
	assert_int_equal(snapshot->elapsed_ns, 2 * TICK);
}

static void a_stop_that_is_found_again_and_again_is_one_incident(void **state)
{
	struct open_call_record open = { .header = { .pid = PID, .tid = PID } };

	(void)state;
	replay.is_stopped = true;
	for (int i = 0; i < 100; i++) {
		open.header.at = replay.now += SECOND;
		open.age_ns += SECOND;
		collector_clear_open_calls(replay.collector);
		collector_add_open_call(replay.collector, &open, false,
					&(struct process_thread){ 0 });
	}
	replay_drain();
	root_of(WHOLE_RUN);
	assert_int_equal(snapshot->incidents.count, 1);
	assert_int_equal(snapshot->incidents.items->lost_ns, 100 * SECOND);
}

static void all_late_calls_are_counted_and_the_worst_kept(void **state)
{
	(void)state;
	for (uint64_t i = 0; i < 300; i++)
		replay_call(0, 10 * MS, 11 * MS + i * 7 % 300);
	replay_drain();
	assert_int_equal(root_of(WHOLE_RUN)->late, 300);
	assert_int_equal(snapshot->late_calls.count, 100);
	for (size_t i = 0; i < 100; i++)
		assert_int_equal(snapshot->late_calls.items[i].duration_ns, 11 * MS + 299 - i);
}

static void a_closed_client_makes_room_and_no_call_is_lost(void **state)
{
	uint64_t calls = 0, other = 0, newcomers = 0;

	(void)state;
	for (uint64_t client = 0; client < MOST_ROWS + 10; client++)
		add_tally((struct tally_key){ .type = TALLY_CLIENT,
					      .value = client,
					      .detail = client < 3 },
			  2);
	root_of(WHOLE_RUN);
	VEC_EACH(row, &snapshot->nodes.items[0].by_client) {
		calls += row->count;
		other += row->other ? row->count : 0;
		newcomers += !row->other && row->value >= MOST_ROWS;
	}
	assert_int_equal(calls, 2 * (MOST_ROWS + 10));
	assert_int_equal(newcomers, 3);
	assert_int_equal(other, 2 * 10);
}

static void a_finding_gets_the_stack_of_its_copy(void **state)
{
	static struct unwound_stack unwound = { { { .address = 0x1234 } }, .frame_count = 1 };
	const struct stack_end_record copy = { .copy_id = STACK_COPY | 5 };
	uint32_t id = stacks_end_copy(collector_stacks(replay.collector), &copy, &unwound);

	(void)state;
	add_tally((struct tally_key){ .type = TALLY_FAULT, .stack = copy.copy_id }, 3);
	add_tally((struct tally_key){ .type = TALLY_FAULT, .stack = id }, 4);
	add_tally((struct tally_key){ .type = TALLY_FAULT, .stack = copy.copy_id + COPY_ID_WINDOW },
		  2);
	root_of(WHOLE_RUN);
	assert_int_equal(snapshot->findings.count, 2);
	assert_int_equal(snapshot->findings.items[0].count, 7);
	assert_int_equal(snapshot->findings.items[0].stack->frames[0].address, 0x1234);
	assert_null(snapshot->findings.items[1].stack);
	assert_int_equal(lost("stacks"), 2);
}

static void a_loss_counts_once_and_a_skipped_syscall_needs_two_signs(void **state)
{
	struct counters counters = { .lost[LOST_DEPTH] = 2, .unpaired_syscalls = 5 };

	(void)state;
	collector_set_counters(replay.collector, &counters, 0);
	collector_set_counters(replay.collector, &counters, 3);
	root_of(WHOLE_RUN);
	assert_int_equal(lost("depth"), 2);
	assert_int_equal(lost("syscalls"), 0);
	counters.unpaired_syscalls += 4;
	collector_set_counters(replay.collector, &counters, 3);
	root_of(WHOLE_RUN);
	assert_int_equal(lost("syscalls"), 3);
}

static void of_many_processes_those_with_callbacks_are_kept(void **state)
{
	struct roster *roster = collector_roster(replay.collector);

	(void)state;
	for (int pid = 1000; pid < 4000; pid++) {
		roster_set_process(roster, pid, "a-very-long-nam", "a-very-long-name");
		if (pid == 1001)
			roster_add_thread(roster, &(struct thread_record){ .who.pid = pid });
		roster_process_left(roster, pid, replay.now);
	}
	root_of(WHOLE_RUN);
	assert_int_equal(snapshot->processes.count, MAX_PROCESSES);
	assert_int_equal(snapshot->pid, PID);
	assert_string_equal(snapshot_process(snapshot, 1001)->name, "a-very-long-name");
	assert_null(snapshot_process(snapshot, 1002));
	assert_non_null(snapshot_process(snapshot, 3999));
}

#define REPLAY_TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPLAY_TEST(each_call_is_in_one_window_with_exact_extremes),
		REPLAY_TEST(a_recording_does_not_change_with_the_collector),
		REPLAY_TEST(a_call_cut_short_is_in_flight_in_one_window),
		REPLAY_TEST(a_pause_stops_the_clock_and_leaves_open_calls_untimed),
		REPLAY_TEST(a_stop_that_is_found_again_and_again_is_one_incident),
		REPLAY_TEST(all_late_calls_are_counted_and_the_worst_kept),
		REPLAY_TEST(a_closed_client_makes_room_and_no_call_is_lost),
		REPLAY_TEST(a_finding_gets_the_stack_of_its_copy),
		REPLAY_TEST(a_loss_counts_once_and_a_skipped_syscall_needs_two_signs),
		REPLAY_TEST(of_many_processes_those_with_callbacks_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
