/* Who is blamed, and under which kind, for each shape of a chain of waits. */
#include "verdicts.h"

static const struct thread_info worker = { 100, 103, 0, "worker", "SCHED_OTHER", NULL, NO_NODE };
static const struct thread_info dsp = { 100, 104, 60, "dsp-2", "SCHED_FIFO", NULL, NO_NODE };
static const struct thread_info server = { 300, 301, 80, "jackd", "SCHED_FIFO", NULL, NO_NODE };
static const struct thread_info client = { 400, 401, 70, "reverb", "SCHED_FIFO", NULL, NO_NODE };

static struct call *call;

/* It spends the whole wait in that state. Valid until the next is added. */
static struct wait_link *then(const struct thread_info *thread, enum link_state state,
			      const char *detail)
{
	struct wait_link *link = VEC_ADD(&call->chain);

	*link = (struct wait_link){ .thread = *thread, .state = state, .detail = detail };
	link->ns[state] = 29 * MS;
	return link;
}

static struct wait_link *begin(enum cause cause, const char *detail, const char *function)
{
	bool ready = cause == CAUSE_WAKEUP;

	call = miss(cause, detail, NULL);
	call->tracer_cause = TRACER_CAUSE_NONE;
	call->stack = function ? in_libc(function, "render") : NULL;
	return then(snapshot->threads.items, ready ? LINK_READY : LINK_ASLEEP, detail);
}

static void then_locks(const struct thread_info *thread)
{
	then(thread, LINK_ASLEEP, "futex(WAIT)")->stack = in_libc("pthread_mutex_lock", "voice");
}

static const struct stack *in_kernel(const char *inner, const char *outer)
{
	const struct stack_frame frames[] = { { .function = inner, .module = KERNEL_MODULE },
					      { .function = outer, .module = KERNEL_MODULE } };

	return snapshot_stack(snapshot, frames, ARRAY_LENGTH(frames), false);
}

static void a_lock_blames_its_last_holder_and_tells_what_that_waited_for(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "futex(LOCK_PI)", NULL);
	then(&dsp, LINK_ASLEEP, "futex(LOCK_PI)");
	then(&loader, LINK_ASLEEP, "read(socket)")->wake_stack = in_libc("unlock", "reload");
	then(&client, LINK_RUNNING, NULL)->stack = in_libc("memcpy", "answer");
	assert_first("lock: loader");
	assert_string_equal(first.blame.function, "reload");
	assert_contains(first.summary, "reverb");
	assert_contains(first.summary, "answer");
	assert_contains(first.advice, "already");
}

static void the_kind_is_that_of_the_last_thread_of_the_stream(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "futex(WAIT_BITSET)", "sem_wait");
	then(&worker, LINK_RUNNING, NULL);
	assert_first("waiting: worker");
	call->chain.items[1].thread = dsp;
	assert_first("slow_code: dsp-2");
	call->chain.count = 1;
	then_locks(&dsp);
	then(&loader, LINK_ASLEEP, "read(file)");
	then(&hog, LINK_RUNNING, NULL)->kernel_thread = true;
	assert_first("lock: loader");
	call->chain.items[1].thread = worker;
	assert_first("waiting: loader");
}

static void a_holder_without_a_core_is_the_schedulers_unless_its_work_is_too_long(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "futex(WAIT_BITSET)", "pthread_rwlock_rdlock");
	then(&loader, LINK_READY, NULL);
	then(&hog, LINK_RUNNING, NULL);
	assert_first("no_realtime: loader");
	assert_lacks(first.advice, "SCHED_FIFO");
	assert_lacks(first.advice, "inherit");
	call->chain.items[1].inherited_priority = 70;
	assert_first("preempted: hog");
	call->chain.items[2].is_tracer = true;
	assert_first("tracer: hog");
	call->chain.items[2].is_tracer = false;
	call->chain.items[1].worked_ns = 12 * MS;
	assert_first("lock: loader");
}

static void no_priority_helps_a_worker_whose_work_outlasts_the_deadline(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "futex(WAIT_BITSET)", "sem_wait");
	then(&worker, LINK_READY, NULL);
	then(&loader, LINK_RUNNING, NULL);
	assert_first("no_realtime: worker");
	call->chain.items[1].ns[LINK_RUNNING] = 12 * MS;
	assert_first("waiting: worker");
}

static void a_probe_behind_a_fork_is_blamed_unless_the_call_faults_anyway(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, NULL, NULL)->kernel_stack =
		in_kernel("down_read_killable", "find_active_uprobe");
	then(&loader, LINK_RUNNING, NULL)->wake_stack = in_libc("fork", "scan");
	call->tracer_cause = TRACER_CAUSE_TRAP;
	call->tracer_ns = call->episode_ns = 29 * MS;
	assert_first("tracer: cbtrace");
	call->minor_faults = 2;
	assert_first("page_faults: loader");
	assert_contains(first.summary, "cbtrace's probe");
	call->chain.items[1].wake_stack = in_libc("munmap", "scan");
	assert_first("tracer: cbtrace");
}

static void a_gap_that_was_spent_running_is_slow_code_if_it_was_sampled(void **state)
{
	struct wait_link *own = begin(CAUSE_GAP, "clock_nanosleep", NULL);

	(void)state;
	own->state = LINK_RUNNING;
	own->ns[LINK_RUNNING] = 29 * MS;
	own->ns[LINK_ASLEEP] = MS;
	assert_first("unexplained: -");
	own->samples = 5;
	assert_first("slow_code: dsp");
}

static void timed_slices_are_a_lock_unless_the_other_was_asked_to_work(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "futex(WAIT_BITSET)", "pthread_cond_timedwait")->timeouts = 5;
	call->woken_by = "timer";
	then(&loader, LINK_RUNNING, NULL);
	assert_first("lock: loader");
	assert_lacks(first.advice, "inherit");
	call->chain.items[1].was_asked = true;
	assert_first("waiting: loader");
}

static void a_gap_is_followed_to_its_cause_or_said_to_be_outside(void **state)
{
	(void)state;
	begin(CAUSE_GAP, "read(eventfd)", NULL);
	then(&server, LINK_ASLEEP, "ppoll")->woken_by = "timer";
	assert_first("unexplained: -");
	assert_contains(first.advice, "outside this process");
	call->chain.items[1].woken_by = NULL;
	then(&client, LINK_RUNNING, NULL);
	assert_first("slow_code: reverb");
	call->chain.items[2].ns[LINK_RUNNING] = 10 * MS;
	assert_first("unexplained: -");
	call->chain.count = 1;
	then(&client, LINK_READY, NULL);
	then(&hog, LINK_RUNNING, NULL);
	assert_first("preempted: hog");
	call->chain.items[2].was_asked = true;
	assert_first("slow_code: hog");
}

static void a_chain_about_a_small_part_of_the_stall_is_not_used(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "clock_nanosleep", NULL)->ns[LINK_ASLEEP] = MS;
	call->chain.items[0].detail = "futex(LOCK_PI)";
	then(&loader, LINK_RUNNING, NULL);
	assert_first("waiting: clock_nanosleep");
}

static void the_kernels_stack_tells_the_address_spaces_lock_from_others(void **state)
{
	(void)state;
	begin(CAUSE_FAULT, NULL, NULL)->kernel_stack =
		in_kernel("rwsem_down_read_slowpath", "lock_mm_and_find_vma");
	then(&loader, LINK_RUNNING, "clone");
	assert_first("page_faults: loader");
	call->chain.items[0].kernel_stack = in_kernel("rwsem_down_read_slowpath", "filemap_fault");
	assert_first("page_faults: audio");
}

static void a_lesser_holder_is_the_kernels_fault_only_if_it_was_seen_there(void **state)
{
	struct wait_link *holder;

	(void)state;
	begin(CAUSE_WAKEUP, NULL, NULL);
	holder = then(&loader, LINK_RUNNING, "munmap");
	assert_first("unexplained: -");
	holder->samples = holder->kernel_samples = 1;
	assert_first("unexplained: -");
	holder->samples = holder->kernel_samples = 5;
	holder->kernel_stack = in_kernel("_raw_spin_unlock_irqrestore", "free_pages");
	assert_first("kernel: free_pages");
	assert_contains(first.advice, "preempt=full");
	set_fact("preempt", "full");
	assert_first("kernel: free_pages");
	assert_lacks(first.advice, "preempt=full");
	holder->kernel_samples = 1;
	assert_first("unexplained: -");
	holder->kernel_samples = 5;
	holder->detail = NULL;
	holder->kernel_stack = in_kernel("irqentry_exit", "asm_sysvec_apic_timer_interrupt");
	assert_first("unexplained: -");
	holder->inherited_priority = 80;
	assert_first("preempted: loader");
}

static void an_overrun_ranks_above_any_number_of_unexplained_gaps(void **state)
{
	(void)state;
	for (int i = 0; i < 20; i++)
		miss(CAUSE_GAP, "read(eventfd)", &server);
	miss(CAUSE_CPU, NULL, NULL);
	assert_first("slow_code: audio");
}

static void a_full_pipe_gets_no_advice_on_locks(void **state)
{
	(void)state;
	begin(CAUSE_BLOCKED, "write(pipe)", "write");
	then(&worker, LINK_ASLEEP, "clock_nanosleep");
	assert_first("waiting: worker");
	assert_contains(first.summary, "full");
	assert_lacks(first.advice, "lock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_lock_blames_its_last_holder_and_tells_what_that_waited_for),
		TEST(the_kind_is_that_of_the_last_thread_of_the_stream),
		TEST(a_holder_without_a_core_is_the_schedulers_unless_its_work_is_too_long),
		TEST(no_priority_helps_a_worker_whose_work_outlasts_the_deadline),
		TEST(a_probe_behind_a_fork_is_blamed_unless_the_call_faults_anyway),
		TEST(a_gap_that_was_spent_running_is_slow_code_if_it_was_sampled),
		TEST(timed_slices_are_a_lock_unless_the_other_was_asked_to_work),
		TEST(a_gap_is_followed_to_its_cause_or_said_to_be_outside),
		TEST(a_chain_about_a_small_part_of_the_stall_is_not_used),
		TEST(the_kernels_stack_tells_the_address_spaces_lock_from_others),
		TEST(a_lesser_holder_is_the_kernels_fault_only_if_it_was_seen_there),
		TEST(an_overrun_ranks_above_any_number_of_unexplained_gaps),
		TEST(a_full_pipe_gets_no_advice_on_locks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
