#include "diagnose/explain.h"
#include "format/text/write.h"
#include "verdicts.h"

#define US (MS / 1000)

/* On the call's thread and core, for all of its time. Valid until the next one is added. */
static struct incident *befall(const struct call *call, enum incident_kind kind, uint64_t lost_ns)
{
	struct incident *incident = VEC_ADD(&snapshot->incidents);

	*incident = (struct incident){ kind,
				       100,
				       call->tid,
				       call->cpu,
				       call->start_ns,
				       call->duration_ns,
				       .lost_ns = lost_ns };
	return incident;
}

static struct long_text summary(void)
{
	struct cbt_render_options options = { .sections = SECTION_SUMMARY };
	struct long_text text = { "" };
	FILE *out = fmemopen(text.text, sizeof(text.text), "w");

	assert_int_equal(text_write(snapshot, &options, out, NULL), 0);
	assert_int_equal(fclose(out), 0);
	return text;
}

static void stolen_time_excuses_only_a_call_that_fits_without_it(void **state)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);
	struct incident *steal = befall(call, INCIDENT_STEAL, 28 * MS);

	(void)state;
	assert_first("steal: -");
	assert_contains(summary().text, "The program is not at fault");
	assert_lacks(summary().text, "computed");
	assert_string_equal(call_explanation(snapshot, call).text,
			    "It lost 28 ms while the hypervisor had taken core 0 away.");
	steal->lost_ns = 16 * MS;
	assert_first("slow_code: audio");
	assert_lacks(summary().text, "not at fault");
	steal->lost_ns = 28 * MS;
	steal->tid = 999;
	steal->cpu = 3;
	assert_first("slow_code: audio");
	steal->cpu = call->cpu;
	steal->start_ns -= 25 * MS;
	assert_first("slow_code: audio");
}

static void brief_thefts_come_after_a_cause_that_cost_more(void **state)
{
	(void)state;
	miss(CAUSE_CPU, NULL, NULL)->duration_ns = 90 * MS;
	for (int i = 0; i < 2; i++)
		befall(miss(CAUSE_CPU, NULL, NULL), INCIDENT_STEAL, 28 * MS);
	assert_first("slow_code: audio");
	snapshot->late_calls.items->duration_ns = 30 * MS;
	assert_first("steal: -");
}

static void the_program_is_cleared_only_if_no_miss_is_its_own(void **state)
{
	(void)state;
	befall(miss(CAUSE_CPU, NULL, NULL), INCIDENT_LATE_TICK, 27 * MS);
	audio()->late++;
	assert_contains(summary().text, "not at fault for those");
	miss(CAUSE_FAULT, "minor", NULL);
	assert_lacks(summary().text, "not at fault");
}

static void time_stolen_from_a_holder_is_not_the_locks_fault(void **state)
{
	struct call *call = miss(CAUSE_BLOCKED, "futex(LOCK_PI)", &loader);
	struct incident *steal = befall(call, INCIDENT_STEAL, 29 * MS);

	(void)state;
	call->episode_ns = call->duration_ns;
	steal->tid = hog.tid;
	assert_first("lock: loader");
	steal->tid = loader.tid;
	assert_first("steal: -");
}

static void a_late_timer_is_steal_where_the_host_admits_it(void **state)
{
	struct call *call = miss(CAUSE_GAP, "clock_nanosleep", NULL);

	(void)state;
	assert_first("unexplained: -");
	befall(call, INCIDENT_LATE_TIMER, 29 * MS);
	assert_first("idle_exit: -");
	befall(call, INCIDENT_STEAL, 25 * MS)->tid = 0;
	assert_first("steal: -");
}

static void a_burst_of_timers_is_an_interrupt_and_no_slow_core(void **state)
{
	struct call *call = miss(CAUSE_WAKEUP, NULL, &idle_core);

	(void)state;
	befall(call, INCIDENT_IDLE_EXIT, 29 * MS);
	befall(call, INCIDENT_TIMER_BURST, 28 * MS)->detail = "timerfd_tmrproc";
	assert_first("irq: timer");
	assert_string_equal(first.blame.function, "timerfd_tmrproc");
}

static void a_wait_in_a_signal_handler_is_a_stop(void **state)
{
	struct call *call = miss(CAUSE_GAP, "futex(WAIT_BITSET)", &loader);

	(void)state;
	call->stack = in_libc("sem_wait", "render");
	assert_first("waiting: loader");
	call->stack = in_libc("sem_wait", "__restore_rt");
	assert_first("stopped: loader");
}

static void one_long_stall_ranks_above_a_few_short_ones(void **state)
{
	struct call *call;

	(void)state;
	miss(CAUSE_PREEMPTED, NULL, &hog);
	miss(CAUSE_PREEMPTED, NULL, &hog);
	call = miss(CAUSE_BLOCKED, "futex(LOCK_PI)", &loader);
	call->duration_ns = call->breakdown[CAUSE_BLOCKED] = 100 * MS;
	assert_first("preempted: hog");
	call->duration_ns = call->breakdown[CAUSE_BLOCKED] = 400 * MS;
	assert_first("lock: loader");
	befall(call, INCIDENT_STEAL, 400 * MS);
	assert_first("preempted: hog");
}

static void a_thread_that_a_quota_starves_is_not_overloaded(void **state)
{
	struct call held = { .tid = 103, .duration_ns = 95 * MS };

	(void)state;
	*VEC_ADD(&snapshot->activity) = (struct thread_activity){ .pid = 100,
								  .tid = held.tid,
								  .comm = "encoder",
								  .policy = "SCHED_OTHER",
								  .run_ns = 2000 * MS,
								  .observed_ns = 2000 * MS,
								  .saturated_ns = 2000 * MS,
								  .cpu_ns = 100 * MS,
								  .ready_ns = 1900 * MS,
								  .backlogged = true };
	assert_first("overload: encoder");
	for (; held.start_ns < 2000 * (int64_t)MS; held.start_ns += 100 * MS)
		befall(&held, INCIDENT_CPU_QUOTA, held.duration_ns)->detail = "box";
	assert_first("cpu_quota: the CPU quota of cgroup box");
}

static void a_files_lock_blames_its_holders_as_one(void **state)
{
	struct thread_info again = hog;

	(void)state;
	again.pid = again.tid = 201;
	miss(CAUSE_BLOCKED, "flock(file)", &hog)->priority_inversion = true;
	miss(CAUSE_BLOCKED, "fcntl(file)", &again);
	assert_first("lock: hog");
	assert_int_equal(first.count, 2);
	assert_int_equal(first.blame.pid, 0);
	assert_lacks(first.advice, "inherit");
}

static void the_gap_of_a_loop_that_starts_afresh_belongs_to_the_miss_before(void **state)
{
	struct call *gap;

	(void)state;
	befall(miss(CAUSE_GAP, "clock_nanosleep", NULL), INCIDENT_LATE_TIMER, 29 * MS);
	gap = miss(CAUSE_GAP, "clock_nanosleep", NULL);
	gap->start_ns = 1040 * MS;
	gap->duration_ns = 6 * MS;
	assert_first("idle_exit: -");
	assert_int_equal(verdict.problems.count, 1);
	assert_int_equal(first.count, 1);
}

static void a_limit_that_was_seen_clears_whoever_had_the_core(void **state)
{
	struct incident *limit =
		befall(miss(CAUSE_WAKEUP, NULL, &loader), INCIDENT_CPU_QUOTA, 25 * MS);

	(void)state;
	limit->detail = "box";
	assert_first("cpu_quota: the CPU quota of cgroup box");
	assert_lacks(summary().text, "loader");
	limit->kind = INCIDENT_FAIR_SERVER;
	assert_first("rt_throttling: fair_server");
	limit->kind = INCIDENT_RT_LIMIT;
	assert_first("rt_throttling: kernel.sched_rt_runtime_us");
	limit->lost_ns = 2 * MS;
	judge();
	assert_string_not_equal(first.kind, "rt_throttling");
}

static void a_kill_counts_only_for_a_process_with_callbacks(void **state)
{
	struct incident *kill = befall(&(struct call){ .tid = AUDIO_TID }, INCIDENT_KILL, 0);

	(void)state;
	kill->detail = "SIGSEGV";
	kill->by_pid = 100;
	kill->by_comm = "dsp";
	assert_first("killed: dsp");
	assert_contains(first.summary, "crashed with SIGSEGV");
	kill->by_pid = 7;
	kill->by_comm = "cbtrace";
	assert_string_equal(judge(), "clean");
	kill->kind = INCIDENT_OUT_OF_MEMORY;
	assert_first("killed: the OOM killer");
	kill->pid = 555;
	assert_string_equal(judge(), "clean");
}

static void sample(struct call *call, struct stack_frame frame, uint64_t count, double usual_share)
{
	*VEC_ADD(&call->hot_spots) = (struct hot_spot){ snapshot_stack(snapshot, &frame, 1, false),
							count, usual_share, 0 };
}

static void an_old_denormal_flag_needs_the_usual_code_to_stay_slow(void **state)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);
	struct incident *flag = befall(call, INCIDENT_DENORMALS, 0);

	(void)state;
	sample(call, (struct stack_frame){ .function = "filter", .module = "synth" }, 6, 0.9);
	assert_first("slow_code: audio");
	flag->kind = INCIDENT_FIRST_DENORMALS;
	assert_first("denormals: audio");
	assert_contains(first.summary, "likely");
	flag->kind = INCIDENT_DENORMALS;
	*VEC_ADD(&call->spans) =
		(struct span){ SPAN_CALL, call->start_ns - 30 * MS, 29 * MS, NULL, 0 };
	assert_first("denormals: audio");
	call->hot_spots.items[0].usual_share = 0;
	assert_first("slow_code: audio");
	assert_lacks(first.advice, "denormal");
}

static void a_call_is_judged_by_the_policy_that_it_had(void **state)
{
	struct call *call = miss(CAUSE_PREEMPTED, NULL, &hog);
	struct incident *demotion = befall(call, INCIDENT_DEMOTION, 0);

	(void)state;
	snapshot->threads.items[0].policy = "SCHED_OTHER";
	call->policy = "SCHED_FIFO";
	call->priority = 70;
	assert_first("preempted: hog");
	snapshot->threads.items[0].policy = "SCHED_FIFO";
	call->policy = "SCHED_OTHER";
	call->culprit = loader;
	demotion->by_comm = "rtkit-daemon";
	assert_first("no_realtime: dsp");
	assert_contains(first.summary, "rtkit-daemon took that away");
	demotion->start_ns += 1000 * MS;
	assert_first("no_realtime: dsp");
	assert_lacks(first.summary, "took that away");
}

static void a_handler_in_a_thread_is_an_interrupt(void **state)
{
	struct call *call = miss(CAUSE_PREEMPTED, NULL, &hog);

	(void)state;
	call->culprit.comm = "irq/24-nvme0q1";
	assert_first("irq: irq/24-nvme0q1");
	assert_lacks(first.advice, "threadirqs");
}

static void glitches_at_a_steady_interval_say_it(void **state)
{
	static const int steady[] = { 0, 500, 1004, 1035, 1499, 2500, 3001, 3500 };
	static const int random[] = { 0, 420, 1004, 1300, 1950, 2500, 3111, 3500 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(steady); i++)
		miss(CAUSE_FAULT, "minor", NULL)->start_ns = (int64_t)(steady[i] * MS);
	judge();
	assert_contains(first.summary, "It recurs every 500 ms.");
	for (size_t i = 0; i < ARRAY_LENGTH(random); i++)
		snapshot->late_calls.items[i].start_ns = (int64_t)(random[i] * MS);
	judge();
	assert_lacks(first.summary, "recurs");
}

static void slow_code_is_the_function_that_grew_over_all_calls(void **state)
{
	(void)state;
	hist_record(&audio()->oncpu, 7 * MS, 9000);
	for (uint64_t i = 0; i < 6; i++) {
		struct call *call = miss(CAUSE_CPU, NULL, NULL);

		call->duration_ns = call->breakdown[CAUSE_CPU] = 11 * MS;
		sample(call, (struct stack_frame){ .function = "mix", .module = "synth" }, 2, 1);
		sample(call,
		       (struct stack_frame){
			       .module = "fx.so", .address = 0x1200 + i, .offset = i },
		       1, 0);
	}
	assert_first("slow_code: audio");
	assert_string_equal(first.blame.module, "fx.so");
	assert_contains(first.summary, "in fx.so`0x1200.");
}

static void advice_suits_what_the_thread_is_for(void **state)
{
	(void)state;
	snapshot->threads.items[0].policy = "SCHED_OTHER";
	audio()->kind = NODE_SCOPE;
	audio()->period_source = PERIOD_DECLARED;
	add_finding(snapshot, FINDING_ALLOC, "malloc", "grow", 5);
	assert_string_equal(judge(), "at_risk");
	assert_int_equal(verdict.risks.count, 2);
	audio()->name = "obs_hotkey_thread";
	assert_string_equal(judge(), "clean");
	miss(CAUSE_PREEMPTED, NULL, &loader);
	assert_first("no_realtime: dsp");
	assert_lacks(first.advice, "SCHED_FIFO");
	snapshot->late_calls.count = audio()->late = 0;
	audio()->name = "render";
	audio()->kind = NODE_CYCLE;
	audio()->period_ns = audio()->deadline_ns = 16667 * US;
	miss(CAUSE_CPU, NULL, NULL);
	assert_first("slow_code: render");
	assert_lacks(first.advice, "buffer");
	assert_int_equal(verdict.risks.count, 0);
}

static void a_slower_loop_beside_the_stream_needs_no_policy(void **state)
{
	struct node *meter = snapshot_add_node(snapshot, NO_NODE, NODE_CYCLE, "meter", NULL);

	(void)state;
	meter->period_ns = meter->deadline_ns = 20 * MS;
	meter->period_source = PERIOD_INFERRED;
	*VEC_ADD(&snapshot->threads) =
		(struct thread_info){ 100, 103, 0, "meter", "SCHED_OTHER", NULL, meter->id };
	judge();
	assert_int_equal(verdict.risks.count, 0);
	snapshot->threads.items[1].pid = 200;
	judge();
	assert_string_equal(told(verdict.risks.items).text, "no_realtime: meter");
}

static void a_call_that_the_trace_cut_short_does_not_hide_those_like_it(void **state)
{
	struct open_call *open = VEC_ADD(&snapshot->open_calls);

	(void)state;
	miss(CAUSE_BLOCKED, "futex(LOCK_PI)", &loader);
	hist_record(&audio()->duration, 30 * MS, 1);
	*open = (struct open_call){ 0, AUDIO_TID, .age_ns = 35 * MS };
	assert_first("lock: loader");
	open->age_ns = 900 * MS;
	assert_first("lock: loader");
	assert_int_equal(verdict.problems.count, 2);
	open->age_ns = 2000 * MS;
	assert_first("unexplained: -");
	assert_ptr_equal(first.stuck, open);
}

static void nothing_is_clean_of_what_was_not_audited(void **state)
{
	(void)state;
	assert_lacks(summary().text, "Clean");
	snapshot->audit = AUDIT_ALL;
	assert_contains(summary().text, "Clean");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(stolen_time_excuses_only_a_call_that_fits_without_it),
		TEST(brief_thefts_come_after_a_cause_that_cost_more),
		TEST(the_program_is_cleared_only_if_no_miss_is_its_own),
		TEST(time_stolen_from_a_holder_is_not_the_locks_fault),
		TEST(a_late_timer_is_steal_where_the_host_admits_it),
		TEST(the_gap_of_a_loop_that_starts_afresh_belongs_to_the_miss_before),
		TEST(a_limit_that_was_seen_clears_whoever_had_the_core),
		TEST(a_kill_counts_only_for_a_process_with_callbacks),
		TEST(an_old_denormal_flag_needs_the_usual_code_to_stay_slow),
		TEST(a_call_is_judged_by_the_policy_that_it_had),
		TEST(a_handler_in_a_thread_is_an_interrupt),
		TEST(glitches_at_a_steady_interval_say_it),
		TEST(slow_code_is_the_function_that_grew_over_all_calls),
		TEST(advice_suits_what_the_thread_is_for),
		TEST(a_slower_loop_beside_the_stream_needs_no_policy),
		TEST(a_call_that_the_trace_cut_short_does_not_hide_those_like_it),
		TEST(a_burst_of_timers_is_an_interrupt_and_no_slow_core),
		TEST(a_wait_in_a_signal_handler_is_a_stop),
		TEST(one_long_stall_ranks_above_a_few_short_ones),
		TEST(a_thread_that_a_quota_starves_is_not_overloaded),
		TEST(a_files_lock_blames_its_holders_as_one),
		TEST(nothing_is_clean_of_what_was_not_audited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
