#include "verdicts.h"

static void clean_needs_a_trusted_clock_and_an_audit(void **state)
{
	(void)state;
	assert_string_equal(judge(), "clean");
	assert_true(is_unchecked("Not audited: page faults and locks"));
	audio()->period_source = PERIOD_INFERRED;
	assert_string_equal(judge(), "unknown");
	assert_true(is_unchecked("inferred"));
	audio()->period_source = PERIOD_DECLARED;
	assert_string_equal(judge(), "clean");
	snapshot->audit = 0;
	assert_string_equal(judge(), "unknown");
}

static void what_may_hide_a_glitch_is_unknown_even_with_a_risk(void **state)
{
	(void)state;
	add_finding(snapshot, FINDING_ALLOC, "malloc", "grow", 5);
	assert_string_equal(judge(), "at_risk");
	audio()->untimed = 1;
	assert_string_equal(judge(), "unknown");
	audio()->untimed = 0;
	snapshot_add_loss(snapshot, "threads", 3);
	assert_string_equal(judge(), "unknown");
	assert_true(is_unchecked("Lost (threads): 3"));
	snapshot->losses.count = 0;
	audio()->deadline_ns = audio()->period_ns = 0;
	assert_string_equal(judge(), "unknown");
	assert_int_equal(verdict.risks.count, 0);
	snapshot->origin = ORIGIN_OBS_CSV;
	assert_string_equal(judge(), "unknown");
}

static void risks_are_headroom_policy_and_unsafe_work(void **state)
{
	struct call *slow = VEC_ADD(&snapshot->slowest_calls);

	(void)state;
	*slow = (struct call){ .tid = AUDIO_TID,
			       .duration_ns = 9 * MS,
			       .deadline_ns = 10 * MS,
			       .cause = CAUSE_FAULT };
	snapshot->threads.items[0].policy = "SCHED_OTHER";
	add_finding(snapshot, FINDING_SYSCALL, "write", "log_line", 5);
	add_finding(snapshot, FINDING_LOCK, "pthread_mutex_lock", "host", 5)->scope =
		SCOPE_FRAMEWORK;
	assert_string_equal(judge(), "at_risk");
	assert_int_equal(verdict.risks.count, 3);
	assert_string_equal(told(&verdict.risks.items[0]).text, "page_faults: audio");
	assert_contains(verdict.risks.items[0].summary, "10% headroom");
	assert_string_equal(told(&verdict.risks.items[1]).text, "no_realtime: dsp");
	assert_string_equal(verdict.risks.items[2].blame.function, "log_line");
}

static void a_futex_is_a_lock_only_if_its_stack_says_so(void **state)
{
	struct call *call = miss(CAUSE_BLOCKED, "futex(WAIT)", &loader);

	(void)state;
	call->priority_inversion = true;
	call->stack = in_libc("pthread_mutex_lock", "find_voice");
	call->culprit_stack = in_libc("pthread_mutex_unlock", "reload");
	assert_first("lock: loader");
	assert_int_equal(first.blame.tid, loader.tid);
	assert_string_equal(first.blame.function, "reload");
	assert_contains(first.advice, "priority-inheriting");
	call->detail = "futex(WAIT_BITSET)";
	call->stack = in_libc("pthread_rwlock_rdlock", "find_voice");
	assert_first("lock: loader");
	assert_lacks(first.advice, "inherit");
	call->stack = in_libc("sem_wait", "join_workers");
	assert_first("waiting: loader");
	call->detail = "write(pipe)";
	assert_first("waiting: loader");
	assert_lacks(first.advice, "inherit");
}

static void a_sleep_or_the_disk_blames_the_call_and_not_its_waker(void **state)
{
	struct call *call = miss(CAUSE_BLOCKED, "clock_nanosleep", NULL);

	(void)state;
	call->stack = in_libc("usleep", "nap");
	assert_first("waiting: clock_nanosleep");
	assert_string_equal(first.blame.function, "nap");
	call->detail = "read(file)";
	call->has_culprit = true;
	call->culprit = hog;
	assert_first("waiting: read(file)");
}

static void time_inside_syscalls_is_not_slow_code(void **state)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);
	struct span *sync = VEC_ADD(&call->spans);

	(void)state;
	*sync = (struct span){ SPAN_SYSCALL, call->start_ns + 5 * MS, 25 * MS, "fsync(file)",
			       NO_NODE };
	assert_first("waiting: fsync(file)");
	sync->start_ns = call->start_ns + 25 * MS;
	sync->duration_ns = 5 * MS;
	assert_first("slow_code: audio");
	call->spans_cut = true;
	assert_first("slow_code: audio");
	*VEC_ADD(&call->hot_spots) = (struct hot_spot){ in_libc("fsync", "save"), 5, 0, 0 };
	assert_first("waiting: fsync(file)");
}

static void a_sleep_outside_a_syscall_is_told_by_what_its_waker_did(void **state)
{
	struct call *call = miss(CAUSE_BLOCKED, NULL, &loader);

	(void)state;
	assert_first("unexplained: -");
	call->culprit_stack = in_libc("kill", "limit");
	assert_first("stopped: loader");
	call->culprit_stack = in_libc("fork", "scan");
	assert_first("page_faults: loader");
	call->culprit.comm = "cbtrace-loop";
	assert_first("tracer: cbtrace-loop");
}

static void the_tracer_is_known_by_its_time_and_not_by_a_name(void **state)
{
	struct call *call = miss(CAUSE_BLOCKED, NULL, &loader);

	(void)state;
	call->culprit_stack = in_libc("fork", "scan");
	call->culprit.comm = "cbtrace";
	call->tracer_cause = TRACER_CAUSE_WORK;
	call->tracer_ns = 20000;
	assert_first("page_faults: cbtrace");
	call->culprit.comm = "loader";
	call->tracer_cause = TRACER_CAUSE_TRAP;
	call->tracer_ns = call->duration_ns - call->deadline_ns;
	assert_first("tracer: cbtrace");
	assert_contains(verdict.problems.items[0].advice, "--passive");
}

static void slow_code_is_the_child_that_changed_and_not_the_largest(void **state)
{
	static const char *const names[] = { "reverb", "sampler" };
	static const uint64_t usual[] = { 7 * MS, MS / 2 }, took[] = { 7 * MS, 5 * MS };
	struct call *call = miss(CAUSE_CPU, NULL, NULL);

	(void)state;
	hist_record(&audio()->duration, 8 * MS, 9000);
	call->duration_ns = call->breakdown[CAUSE_CPU] = 12 * MS + MS / 2;
	for (int i = 0; i < 2; i++) {
		struct node *child = snapshot_add_node(snapshot, 0, NODE_FUNCTION, names[i], "fx");

		child->instance = "left";
		hist_record(&child->duration, usual[i], 10000);
		*VEC_ADD(&call->spans) =
			(struct span){ SPAN_CALL, call->start_ns, took[i], NULL, child->id };
	}
	assert_first("slow_code: sampler [left]");
	assert_string_equal(first.blame.module, "fx");
}

static void the_traps_of_many_faults_are_not_slow_code(void **state)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);

	(void)state;
	call->breakdown[CAUSE_CPU] = 17 * MS;
	call->breakdown[CAUSE_FAULT] = 13 * MS;
	assert_first("page_faults: audio");
	call->breakdown[CAUSE_CPU] = 26 * MS;
	call->breakdown[CAUSE_FAULT] = 4 * MS;
	assert_first("slow_code: audio");
}

static void calls_that_end_with_another_thread_s_jobs_have_spun(void **state)
{
	struct thread_activity *thread = VEC_ADD(&snapshot->activity);

	(void)state;
	*thread = (struct thread_activity){ .pid = 100, .tid = 102, .comm = "presets" };
	for (int i = 0; i < 4; i++) {
		const struct call *call = miss(CAUSE_CPU, NULL, NULL);

		*VEC_ADD(&thread->stalls) = (struct thread_stall){ call->start_ns - 2 * MS, 31 * MS,
								   .cpu_ns = 31 * MS };
		assert_first(i < 2 ? "slow_code: audio" : "busy_wait: presets");
	}
	thread->stalls.items[0].duration_ns = 20 * MS;
	thread->stalls.items[1].duration_ns = 40 * MS;
	assert_first("slow_code: audio");
}

static void time_on_the_cpu_is_not_always_slow_code(void **state)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);

	(void)state;
	assert_first("slow_code: audio");
	call->stack = in_libc("sched_yield", "join");
	assert_first("busy_wait: -");
	call->stack = NULL;
	*VEC_ADD(&call->spans) = (struct span){ SPAN_CALL, call->start_ns + 29 * MS, MS, NULL, 0 };
	assert_first("unexplained: -");
	call->spans.count = 0;
	*VEC_ADD(&call->hot_spots) = (struct hot_spot){ .count = 1, .usual_share = -1 };
	assert_first("unexplained: -");
	call->hot_spots.items[0].count = 6;
	call->hot_spots.items[0].spinning = 5;
	assert_first("busy_wait: -");
	call->hot_spots.items[0].spinning = 1;
	assert_first("slow_code: audio");
	audio()->late = 900;
	assert_first("overload: audio");
	call->duration_ns = call->breakdown[CAUSE_CPU] = 11 * MS;
	audio()->overhead_ns = 2 * MS;
	assert_first("tracer: cbtrace");
}

static void the_usual_work_is_blamed_only_if_it_does_not_fit(void **state)
{
	struct call *call = miss(CAUSE_CPU, NULL, NULL);

	(void)state;
	hist_record(&audio()->oncpu, 6 * MS, 9000);
	call->duration_ns = 11 * MS;
	call->breakdown[CAUSE_CPU] = 6 * MS;
	call->breakdown[CAUSE_BLOCKED] = 5 * MS;
	*VEC_ADD(&call->spans) =
		(struct span){ SPAN_BLOCKED, call->start_ns, 5 * MS, "fsync", NO_NODE };
	assert_first("waiting: fsync");

	hist_record(&audio()->oncpu, 12 * MS, 90000);
	call->duration_ns = 42 * MS;
	call->breakdown[CAUSE_CPU] = 12 * MS;
	call->breakdown[CAUSE_BLOCKED] = 30 * MS;
	call->cause = CAUSE_BLOCKED;
	assert_first("slow_code: audio");
}

static void an_interrupt_is_blamed_unless_it_is_the_timer(void **state)
{
	struct call *call = miss(CAUSE_IRQ, "irq 24 (nvme0q1)", NULL);

	(void)state;
	assert_first("irq: irq 24 (nvme0q1)");
	call->detail = "timer";
	assert_first("unexplained: -");
}

static void a_lost_core_is_told_by_both_threads_priorities(void **state)
{
	struct call *call = miss(CAUSE_PREEMPTED, NULL, &hog);

	(void)state;
	assert_first("preempted: hog");
	call->culprit.priority = 99;
	assert_first("preempted: hog");
	assert_lacks(first.advice, "higher priority");
	call->culprit = loader;
	assert_first("unexplained: -");
	assert_contains(first.advice, "preempt=full");
	set_fact("preempt", "full");
	assert_first("unexplained: -");
	assert_lacks(first.advice, "preempt=full");
	call->culprit = idle_core;
	assert_first("unexplained: -");
	snapshot->threads.items[0].policy = "SCHED_OTHER";
	assert_first("unexplained: -");
	call->culprit = hog;
	assert_first("no_realtime: dsp");
	assert_int_equal(verdict.risks.count, 0);
}

static void the_advice_on_throttling_fits_the_traced_kernel(void **state)
{
	(void)state;
	miss(CAUSE_PREEMPTED, NULL, &loader)->throttled = true;
	assert_first("rt_throttling: -");
	set_fact("kernel", "6.9.12-amd64");
	assert_first("rt_throttling: kernel.sched_rt_runtime_us");
	snapshot->machine.items[0].value = "6.12.0-1-amd64";
	assert_first("rt_throttling: fair_server");
	assert_lacks(first.advice, "sched_rt_runtime_us");
	set_fact("fair_server", "off");
	assert_first("rt_throttling: -");
	assert_lacks(first.advice, "fair server");
	snapshot->threads.items[0].policy = "SCHED_DEADLINE";
	assert_first("rt_throttling: sched_runtime");
}

static void a_gap_does_not_blame_who_may_have_passed_it_on(void **state)
{
	struct call *call = miss(CAUSE_GAP, "futex(WAIT_BITSET)", &hog);

	(void)state;
	assert_first("unexplained: -");
	call->culprit = loader;
	assert_first("waiting: loader");
	call->culprit = hog;
	call->detail = GAP_PREEMPTED;
	assert_first("preempted: hog");
}

static void one_stall_in_a_chain_of_threads_is_one_problem(void **state)
{
	const struct thread_info upstream = { 300, 301, 70, "client", "SCHED_FIFO", NULL, 1 };
	const struct thread_info middle = { 100, AUDIO_TID, 70, "dsp", "SCHED_FIFO", NULL, 0 };
	struct call *call;

	(void)state;
	snapshot_add_node(snapshot, NO_NODE, NODE_CYCLE, "upstream", NULL);
	snapshot_add_node(snapshot, NO_NODE, NODE_CYCLE, "downstream", NULL);
	miss(CAUSE_GAP, "futex(WAIT)", &upstream)->start_ns = 5 * MS;
	call = miss_of(2, CAUSE_GAP, "read(eventfd)", &middle);
	call->tid = 401;
	call->start_ns = 6 * MS;
	call = miss_of(1, CAUSE_FAULT, "minor", NULL);
	call->tid = upstream.tid;
	call->start_ns = 0;
	assert_first("page_faults: upstream");
	assert_int_equal(verdict.problems.count, 1);
	assert_int_equal(first.count, 1);
	assert_int_equal(first.gaps, 2);
	assert_ptr_equal(verdict.calls[1].advice, first.advice);
	assert_ptr_equal(verdict.calls[1].blame, first.blame.name);
}

static void a_late_child_and_its_late_parent_count_once(void **state)
{
	(void)state;
	snapshot_add_node(snapshot, 0, NODE_FUNCTION, "child", "synth");
	miss(CAUSE_FAULT, "minor", NULL)->start_ns = 0;
	miss_of(1, CAUSE_FAULT, "minor", NULL)->start_ns = 0;
	assert_first("page_faults: child");
	assert_int_equal(verdict.problems.count, 1);
	assert_int_equal(first.count, 1);
}

static void threads_that_blame_each_other_still_give_a_problem(void **state)
{
	const struct thread_info other = { 100, AUDIO_TID, 70, "dsp", "SCHED_FIFO", NULL, 0 };
	struct call *call;

	(void)state;
	miss(CAUSE_BLOCKED, "futex(LOCK_PI)", &loader)->start_ns = 0;
	call = miss(CAUSE_BLOCKED, "futex(LOCK_PI)", &other);
	call->tid = loader.tid;
	call->start_ns = 0;
	assert_string_equal(judge(), "glitched");
	assert_int_equal(verdict.problems.count, 1);
}

static void problems_rank_by_count_and_claim_only_the_calls_kept(void **state)
{
	(void)state;
	miss(CAUSE_FAULT, "minor", NULL);
	miss(CAUSE_PREEMPTED, NULL, &hog);
	miss(CAUSE_WAKEUP, NULL, &hog);
	audio()->late = 50;
	assert_first("preempted: hog");
	assert_int_equal(verdict.problems.count, 3);
	assert_int_equal(first.count, 2);
	assert_string_equal(told(&verdict.problems.items[2]).text, "unexplained: -");
	assert_int_equal(verdict.problems.items[2].count, 47);
	assert_true(is_unchecked("worst 3 of 50"));
}

static void a_stuck_call_is_a_glitch_only_past_a_deadline(void **state)
{
	(void)state;
	*VEC_ADD(&snapshot->open_calls) =
		(struct open_call){ 0, AUDIO_TID, 2000 * MS, .waiting_in = "read(pipe)" };
	assert_first("waiting: read(pipe)");
	assert_int_equal(verdict.risks.count, 0);
	snapshot->open_calls.items->waiting_in = "futex(LOCK_PI)";
	assert_first("lock: -");
	snapshot->open_calls.items->holder_comm = "saver";
	assert_first("lock: saver");
	audio()->deadline_ns = audio()->period_ns = 0;
	assert_string_equal(judge(), "unknown");
	assert_int_equal(verdict.risks.count, 1);
}

static void a_file_gets_a_fresh_verdict(void **state)
{
	struct cbt_snapshot *loaded =
		load_text("{\"format_version\":1,\"verdict\":{\"status\":\"clean\"},"
			  "\"roots\":[{\"id\":0,\"gaps\":2}]}");
	struct rendered json = render_as(loaded, "json");

	(void)state;
	assert_contains(json.text, "\"status\": \"glitched\"");
	free(json.text);
	cbt_snapshot_free(loaded);
}

static void a_root_without_intervals_could_hide_gaps(void **state)
{
	(void)state;
	assert_string_equal(judge(), "clean");
	hist_record(&audio()->duration, MS, 2000);
	assert_string_equal(judge(), "unknown");
	assert_true(is_unchecked("gaps could not be seen: audio."));
}

/* A cycle of that process, in which it allocates. */
static int add_allocating_cycle(int pid, const char *comm)
{
	struct node *cycle = snapshot_add_node(snapshot, NO_NODE, NODE_CYCLE, "cycle", NULL);

	snapshot_add_process(snapshot, pid, comm, NULL);
	cycle->pid = pid;
	cycle->deadline_ns = 10 * MS;
	add_finding(snapshot, FINDING_ALLOC, "malloc", "grow", 5)->node = cycle->id;
	return cycle->id;
}

static void a_callback_under_two_roots_has_its_risk_once(void **state)
{
	int cycle = add_allocating_cycle(100, "synth");

	(void)state;
	snapshot->findings.items[0].node =
		snapshot_add_node(snapshot, cycle, NODE_FUNCTION, "audio", "synth")->id;
	add_finding(snapshot, FINDING_ALLOC, "malloc", "grow", 2);
	assert_string_equal(judge(), "at_risk");
	assert_int_equal(verdict.risks.count, 1);
	assert_string_equal(verdict.risks.items[0].evidence[1].name, "times");
	assert_int_equal(verdict.risks.items[0].evidence[1].number, 7);
}

static void metrics_hold_no_pid_or_address_and_keep_the_targets_name(void **state)
{
	struct rendered metrics;

	(void)state;
	snapshot->comm = "sh";
	audio()->instance = "0x55aa00";
	add_finding(snapshot, FINDING_ALLOC, "malloc", "grow", 2);
	add_allocating_cycle(7001, "server");
	add_allocating_cycle(7002, "client");
	metrics = render_as(snapshot, "prometheus");
	assert_contains(metrics.text, "risks{process=\"sh\",kind=\"lock\",blame=\"cycle\"} 2");
	assert_contains(metrics.text, "{process=\"sh\",callback=\"cycle\",program=\"client\"}");
	assert_contains(metrics.text, "callback=\"audio [#1]\"");
	assert_lacks(metrics.text, "7001");
	assert_lacks(metrics.text, "0x55aa00");
	free(metrics.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(clean_needs_a_trusted_clock_and_an_audit),
		TEST(what_may_hide_a_glitch_is_unknown_even_with_a_risk),
		TEST(risks_are_headroom_policy_and_unsafe_work),
		TEST(a_futex_is_a_lock_only_if_its_stack_says_so),
		TEST(a_sleep_or_the_disk_blames_the_call_and_not_its_waker),
		TEST(time_inside_syscalls_is_not_slow_code),
		TEST(a_sleep_outside_a_syscall_is_told_by_what_its_waker_did),
		TEST(the_tracer_is_known_by_its_time_and_not_by_a_name),
		TEST(slow_code_is_the_child_that_changed_and_not_the_largest),
		TEST(the_traps_of_many_faults_are_not_slow_code),
		TEST(time_on_the_cpu_is_not_always_slow_code),
		TEST(calls_that_end_with_another_thread_s_jobs_have_spun),
		TEST(the_usual_work_is_blamed_only_if_it_does_not_fit),
		TEST(an_interrupt_is_blamed_unless_it_is_the_timer),
		TEST(a_lost_core_is_told_by_both_threads_priorities),
		TEST(the_advice_on_throttling_fits_the_traced_kernel),
		TEST(a_gap_does_not_blame_who_may_have_passed_it_on),
		TEST(one_stall_in_a_chain_of_threads_is_one_problem),
		TEST(a_late_child_and_its_late_parent_count_once),
		TEST(threads_that_blame_each_other_still_give_a_problem),
		TEST(problems_rank_by_count_and_claim_only_the_calls_kept),
		TEST(a_stuck_call_is_a_glitch_only_past_a_deadline),
		TEST(a_root_without_intervals_could_hide_gaps),
		TEST(a_callback_under_two_roots_has_its_risk_once),
		TEST(metrics_hold_no_pid_or_address_and_keep_the_targets_name),
		TEST(a_file_gets_a_fresh_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
