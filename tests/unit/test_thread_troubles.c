/* The verdict on threads that are in trouble without one late call. */
#include "verdicts.h"

/* It ran for a twentieth of two seconds, in steady rounds of 10 ms. */
static struct thread_activity *add_thread(int tid, const char *comm, int waker)
{
	struct thread_activity *thread = VEC_ADD(&snapshot->activity);

	*thread = (struct thread_activity){ .pid = 100,
					    .tid = tid,
					    .comm = comm,
					    .policy = "SCHED_OTHER",
					    .run_ns = 2000 * MS,
					    .observed_ns = 2000 * MS,
					    .cpu_ns = 100 * MS,
					    .rounds = 200,
					    .steady_rounds = 190,
					    .period_ns = 10 * MS,
					    .waker = waker,
					    .rounds_by_waker = waker ? 200 : 0 };
	return thread;
}

static void add_stall(struct thread_activity *thread, uint64_t cpu, uint64_t ready, uint64_t asleep)
{
	*VEC_ADD(&thread->stalls) = (struct thread_stall){ .start_ns = 1000 * MS,
							   .duration_ns = cpu + ready + asleep,
							   .cpu_ns = cpu,
							   .ready_ns = ready };
	thread->stall_count++;
}

static void a_feeder_that_only_lacks_a_core_needs_a_policy(void **state)
{
	(void)state;
	add_stall(add_thread(102, "decoder", AUDIO_TID), 2 * MS, 90 * MS, 0);
	assert_first("no_realtime: decoder");
}

static void a_feeder_that_computes_too_long_is_not_helped_by_one(void **state)
{
	(void)state;
	add_stall(add_thread(102, "decoder", AUDIO_TID), 190 * MS, 220 * MS, 0);
	assert_first("starved: decoder");
	assert_non_null(strstr(first.summary, "computing"));
}

static void a_feeder_is_the_problem_even_if_its_stalls_fill_the_run(void **state)
{
	struct thread_activity *thread = add_thread(102, "decoder", AUDIO_TID);

	(void)state;
	thread->cpu_ns = thread->saturated_ns = 1500 * MS;
	add_stall(thread, 900 * MS, 0, 0);
	assert_first("starved: decoder");
}

static void a_short_stall_is_a_problem_only_if_the_callback_stopped_asking(void **state)
{
	struct thread_activity *thread = add_thread(102, "decoder", AUDIO_TID);

	(void)state;
	add_stall(thread, MS, 0, 39 * MS);
	thread->stalls.items->requests = thread->stalls.items->requests_due = 4;
	assert_string_equal(judge(), "at_risk");
	assert_string_equal(told(verdict.risks.items).text, "starved: decoder");
	thread->stalls.items->requests = 2;
	assert_first("starved: decoder");
	assert_non_null(strstr(first.summary, "stopped asking"));
}

static void a_stall_whose_work_was_all_made_up_is_a_risk(void **state)
{
	(void)state;
	add_stall(add_thread(102, "decoder", AUDIO_TID), 5 * MS, 0, 95 * MS);
	assert_string_equal(judge(), "at_risk");
	snapshot->activity.items->stalls.items->cpu_ns = 2 * MS;
	assert_first("starved: decoder");
}

static void a_recorders_stall_is_a_risk(void **state)
{
	struct node *root = snapshot_add_node(snapshot, NO_NODE, NODE_THREAD, "disk", NULL);
	struct finding *writes = add_finding(snapshot, FINDING_SYSCALL, "write", "record", 200);

	(void)state;
	*VEC_ADD(&snapshot->threads) =
		(struct thread_info){ 100, 102, .comm = "disk", .node = root->id };
	writes->node = root->id;
	writes->detail = "pipe";
	add_stall(add_thread(102, "disk", AUDIO_TID), MS, 0, 90 * MS);
	assert_first("starved: disk");
	writes->detail = "file";
	assert_string_equal(judge(), "at_risk");
}

static void a_feeders_wait_is_followed_to_its_end(void **state)
{
	struct thread_activity *thread = add_thread(102, "decoder", AUDIO_TID);
	const struct wait_link links[] = {
		{ { 100, 102, .comm = "decoder" },
		  .state = LINK_ASLEEP,
		  .ns[LINK_ASLEEP] = 90 * MS,
		  .detail = "futex(WAIT)" },
		{ { 100, 103, .comm = "scanner" },
		  .state = LINK_RUNNING,
		  .ns[LINK_RUNNING] = 90 * MS },
	};

	(void)state;
	add_stall(thread, MS, 0, 90 * MS);
	assert_true(VEC_APPEND(&thread->stall_chain, links, 2));
	assert_first("starved: decoder");
	assert_non_null(strstr(first.summary, "blocked in futex(WAIT), behind scanner"));
}

static void a_hang_is_a_problem_in_a_real_time_thread(void **state)
{
	struct thread_activity *thread = add_thread(102, "mixer", 0);
	const struct wait_link links[] = { { .thread = { 100, 102, .comm = "mixer" } },
					   { .thread = { 100, 103, .comm = "loader" } } };

	(void)state;
	thread->hung = true;
	assert_true(VEC_APPEND(&thread->stall_chain, links, 2));
	assert_string_equal(judge(), "at_risk");
	thread->policy = "SCHED_FIFO";
	assert_first("lock: loader");
}

static void a_stalled_thread_with_no_link_is_a_risk(void **state)
{
	(void)state;
	add_stall(add_thread(102, "ui", 0), MS, 0, 120 * MS);
	assert_string_equal(judge(), "at_risk");
	assert_string_equal(told(verdict.risks.items).text, "starved: ui");
	assert_true(is_unchecked("ui (thread 102, every 10 ms)"));
	snapshot->activity.items->stalls.items->ready_ns = 118 * MS;
	judge();
	assert_int_equal(verdict.risks.count, 0);
}

static void a_saturated_thread_beside_a_healthy_stream_is_a_risk(void **state)
{
	struct thread_activity *thread = add_thread(102, "scanner", 0);

	(void)state;
	thread->cpu_ns = thread->saturated_ns = thread->observed_ns;
	assert_string_equal(judge(), "at_risk");
	assert_string_equal(told(verdict.risks.items).text, "overload: scanner");
}

static void a_saturated_real_time_thread_beside_a_mere_timer_is_the_problem(void **state)
{
	struct thread_activity *thread = add_thread(102, "mixer", 0);

	(void)state;
	thread->cpu_ns = thread->saturated_ns = thread->observed_ns;
	thread->policy = "SCHED_FIFO";
	assert_string_equal(judge(), "at_risk");
	snapshot->threads.items[0].policy = "SCHED_OTHER";
	assert_first("overload: mixer");
}

static void a_backlog_is_an_overload_however_little_it_computes(void **state)
{
	(void)state;
	add_thread(102, "encoder", 0)->backlogged = true;
	assert_first("overload: encoder");
}

/* Makes the callback a cycle, and returns the id of a new worker of it. */
static int add_worker(const char *name)
{
	struct node *worker = snapshot_add_node(snapshot, NO_NODE, NODE_THREAD, name, NULL);

	audio()->kind = NODE_CYCLE;
	worker->deadline_ns = audio()->deadline_ns;
	worker->period_source = PERIOD_GIVEN;
	hist_record(&worker->duration, MS, 1000);
	return worker->id;
}

static void waiting_for_workers_in_each_cycle_is_no_risk(void **state)
{
	struct finding *join = add_finding(snapshot, FINDING_SYSCALL, "futex", "join", 1000);

	(void)state;
	join->detail = "WAIT_BITSET";
	join->blocked = join->count;
	assert_string_equal(judge(), "at_risk");
	add_worker("dsp");
	judge();
	assert_int_equal(verdict.risks.count, 0);
	join->blocked = join->count = 3;
	assert_string_equal(judge(), "at_risk");
	join->blocked = join->count = 1000;
	join->stack = in_libc("pthread_mutex_lock", "join");
	assert_string_equal(judge(), "at_risk");
}

static void waking_a_thread_is_no_risk_unless_it_releases_a_lock(void **state)
{
	struct finding *wake = add_finding(snapshot, FINDING_SYSCALL, "futex", "notify", 1000);

	(void)state;
	wake->detail = "WAKE";
	wake->blocked = 0;
	judge();
	assert_int_equal(verdict.risks.count, 0);
	wake->stack = in_libc("pthread_mutex_unlock", "notify");
	assert_string_equal(judge(), "at_risk");
}

static void one_slow_module_is_one_problem_on_any_worker(void **state)
{
	(void)state;
	for (int i = 0; i < 2; i++) {
		struct call *call =
			miss_of(add_worker(i ? "dsp-1" : "dsp-0"), CAUSE_CPU, NULL, NULL);

		call->tid = 110 + i;
		call->stack = in_libc("memcpy", "convolve");
	}
	assert_string_equal(judge(), "glitched");
	assert_int_equal(verdict.problems.count, 1);
	assert_int_equal(first.count, 2);
	assert_string_equal(first.blame.module, "synth");
}

static void a_thread_that_hardly_ran_is_starved_and_not_saturated(void **state)
{
	struct thread_activity *thread = add_thread(102, "reader", 0);

	(void)state;
	thread->saturated_ns = thread->observed_ns;
	thread->cpu_ns = 15 * MS;
	thread->ready_ns = 1900 * MS;
	thread->rounds = thread->steady_rounds = 2;
	judge();
	assert_string_equal(told(verdict.risks.items).text, "no_realtime: reader");
	thread->comm = "gui";
	judge();
	assert_int_equal(verdict.risks.count, 0);
}

static void a_saturated_loop_has_one_problem(void **state)
{
	struct thread_activity *thread = add_thread(AUDIO_TID, "dsp", 0);
	struct call *call = miss(CAUSE_CPU, NULL, NULL);

	(void)state;
	audio()->kind = NODE_CYCLE;
	audio()->period_source = PERIOD_INFERRED;
	thread->cpu_ns = thread->saturated_ns = thread->observed_ns;
	call->duration_ns = call->breakdown[CAUSE_CPU] = call->deadline_ns + 20000;
	call->tracer_ns = 50000;
	assert_first("overload: dsp");
	assert_int_equal(verdict.problems.count, 1);
}

/* Adds an ordinary loop of 20 ms that lost its core once, and returns that miss. */
static struct call *delay_slower_loop(const char *name)
{
	struct node *loop = snapshot_add_node(snapshot, NO_NODE, NODE_CYCLE, name, NULL);
	struct call *call;

	loop->period_ns = loop->deadline_ns = 20 * MS;
	loop->period_source = PERIOD_INFERRED;
	hist_record(&loop->duration, MS, 100);
	hist_record(&loop->interval, 20 * MS, 99);
	*VEC_ADD(&snapshot->threads) =
		(struct thread_info){ 100, loader.tid, 0, name, "SCHED_OTHER", NULL, loop->id };
	call = miss_of(loop->id, CAUSE_PREEMPTED, NULL, &hog);
	call->tid = loader.tid;
	return call;
}

static void a_late_user_interface_is_no_glitch_until_the_stream_waits_for_it(void **state)
{
	int64_t start = delay_slower_loop("gui")->start_ns;

	(void)state;
	assert_string_equal(judge(), "at_risk");
	assert_string_equal(told(verdict.risks.items).text, "no_realtime: gui");
	assert_null(strstr(verdict.risks.items->advice, "SCHED_FIFO"));
	snapshot->nodes.items[1].late += 5;
	assert_string_equal(judge(), "at_risk");
	miss(CAUSE_BLOCKED, "futex(WAIT)", &loader)->start_ns = start;
	assert_string_equal(judge(), "glitched");
}

static void a_stream_that_lacks_a_policy_is_not_excused_by_its_cores_holder(void **state)
{
	int64_t start = delay_slower_loop("gui")->start_ns;

	(void)state;
	snapshot->threads.items[0].policy = "SCHED_OTHER";
	miss(CAUSE_PREEMPTED, NULL, &loader)->start_ns = start;
	assert_first("no_realtime: dsp");
	assert_int_equal(verdict.problems.count, 1);
}

static void helpers_are_set_aside_beside_a_stream_that_never_waits(void **state)
{
	struct thread_activity *thread = add_thread(103, "mixer", 0);

	(void)state;
	delay_slower_loop("gui");
	audio()->deadline_ns = audio()->period_ns = 0;
	thread->cpu_ns = thread->saturated_ns = thread->observed_ns;
	thread->policy = "SCHED_FIFO";
	assert_first("overload: mixer");
	assert_int_equal(verdict.problems.count, 1);
}

static void a_slower_loop_gets_a_policy_only_if_it_carries_audio(void **state)
{
	(void)state;
	delay_slower_loop("worker");
	assert_first("no_realtime: worker");
	assert_non_null(strstr(first.advice, "If it carries audio"));
}

static void reading_the_timer_that_woke_a_loop_is_no_risk(void **state)
{
	struct finding *finding = add_finding(snapshot, FINDING_SYSCALL, "read", "loop", 1000);

	(void)state;
	audio()->kind = NODE_CYCLE;
	finding->detail = "timerfd";
	finding->blocked = 0;
	judge();
	assert_int_equal(verdict.risks.count, 0);
	finding->blocked = 1;
	assert_string_equal(judge(), "at_risk");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_feeder_that_only_lacks_a_core_needs_a_policy),
		TEST(a_feeder_that_computes_too_long_is_not_helped_by_one),
		TEST(a_feeder_is_the_problem_even_if_its_stalls_fill_the_run),
		TEST(a_stalled_thread_with_no_link_is_a_risk),
		TEST(a_short_stall_is_a_problem_only_if_the_callback_stopped_asking),
		TEST(a_stall_whose_work_was_all_made_up_is_a_risk),
		TEST(a_recorders_stall_is_a_risk),
		TEST(a_feeders_wait_is_followed_to_its_end),
		TEST(a_hang_is_a_problem_in_a_real_time_thread),
		TEST(a_saturated_thread_beside_a_healthy_stream_is_a_risk),
		TEST(a_saturated_real_time_thread_beside_a_mere_timer_is_the_problem),
		TEST(a_backlog_is_an_overload_however_little_it_computes),
		TEST(waiting_for_workers_in_each_cycle_is_no_risk),
		TEST(waking_a_thread_is_no_risk_unless_it_releases_a_lock),
		TEST(a_thread_that_hardly_ran_is_starved_and_not_saturated),
		TEST(a_saturated_loop_has_one_problem),
		TEST(a_late_user_interface_is_no_glitch_until_the_stream_waits_for_it),
		TEST(a_stream_that_lacks_a_policy_is_not_excused_by_its_cores_holder),
		TEST(helpers_are_set_aside_beside_a_stream_that_never_waits),
		TEST(a_slower_loop_gets_a_policy_only_if_it_carries_audio),
		TEST(reading_the_timer_that_woke_a_loop_is_no_risk),
		TEST(one_slow_module_is_one_problem_on_any_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
