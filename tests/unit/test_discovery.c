/* Several processes that join and leave one plan. They are idle children, with made-up watches. */
#include "fake_library.h"

#include "discover/discovery.h"
#include "discover/wait_pattern.h"
#include "frameworks/hooks.h"
#include "plan/leases.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MS 1000000ULL

/* So this program has PortAudio built in, and a copy of it can be libwebsockets or libobs. */
FAKE_FUNCTION(Pa_StartStream)
FAKE_FUNCTION(Pa_OpenStream)
FAKE_FUNCTION(lws_create_vhost)
FAKE_FUNCTION(lws_callback_on_writable)
FAKE_FUNCTION(profile_start)
FAKE_FUNCTION(profile_end)
FAKE_FUNCTION(profile_register_root)
FAKE_FUNCTION(render)
FAKE_FUNCTION(refused)

struct child {
	struct process *process;
	struct discovery *discovery;
	pid_t pid;
};

static struct cbt_options *options;
static struct plan *plan;

static void set(const char *name, const char *value)
{
	assert_int_equal(cbt_options_set(options, name, value, NULL), 0);
}

static void discover(struct child *child)
{
	plan = plan ?: plan_new(options, NULL);
	child->discovery = discovery_new(plan, child->process, NULL);
	assert_non_null(child->discovery);
	assert_int_equal(discovery_add_modules(child->discovery, NULL), 0);
	assert_int_equal(discovery_add_threads(child->discovery, NULL), 0);
}

static struct child join(void)
{
	struct child child = { .pid = fork() };

	if (child.pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
	assert_true(child.pid > 0);
	child.process = process_open(child.pid, modules, NULL);
	assert_non_null(child.process);
	discover(&child);
	return child;
}

static void leave(struct child child)
{
	kill(child.pid, SIGKILL);
	waitpid(child.pid, NULL, 0);
	discovery_free(child.discovery);
	process_close(child.process);
}

/* A PERIOD of 0 shows an idle process. */
static void show_period(struct child child, uint64_t period)
{
	struct wait_sample samples[30];
	struct watch watch = { .samples = { samples, period ? ARRAY_LENGTH(samples) : 0, 0 } };

	for (size_t i = 0; i < ARRAY_LENGTH(samples); i++)
		samples[i] = (struct wait_sample){ .tid = child.pid,
						   .wait = { .syscall = SYS_futex, .sp = 0x9000 },
						   .returned_at = (i + 1) * period,
						   .sleeps = i };
	assert_int_equal(discovery_add_watch(child.discovery, &watch, NULL), 0);
}

/* Empties the queue, which must hold one choice, for CHILD; returns its callback's index. */
static int take_choice(struct child child)
{
	assert_int_equal(plan->threads.count, 1);
	assert_int_equal(plan->threads.items[0].tid, child.pid);
	plan->threads.count = 0;
	return plan->threads.items[0].callback;
}

static const struct callback *chosen_for(struct child child)
{
	int index = take_choice(child);

	assert_true(index >= 0);
	return &plan->callbacks.items[index];
}

/* The NTH probe of that name: a hook's entry comes before its exits. */
static size_t probe_named(const char *name, int nth)
{
	for (size_t i = 0; i < plan->probes.count; i++)
		if (plan->probes.items[i].name && !strcmp(plan->probes.items[i].name, name) &&
		    nth-- == 0)
			return i;
	fail_msg("no probe %s", name);
	abort();
}

static void hit(struct child child, size_t probe, pid_t tid, uint64_t value)
{
	discovery_saw_arguments(child.discovery, probe, tid, (uint64_t[PROBE_ARGS]){ value });
}

/* A timed wait has more of the C library's frames than a poll in the callback has in all. */
static void the_outer_wait_is_told_by_the_programs_own_frames(void **state)
{
	struct code_address timed[4] = { 0 }, polled[3] = { 0 };
	struct wait_sample samples[40];
	struct watch watch = { .samples = { samples, ARRAY_LENGTH(samples), 0 } };
	struct process_waits waits = { 0 };
	struct child child;

	(void)state;
	set("callback", "cycle");
	child = join();
	timed[3].module = polled[1].module = polled[2].module =
		mapping_at(&child.process->mappings, (uintptr_t)render)->module;
	for (size_t i = 0; i < ARRAY_LENGTH(samples); i += 2) {
		samples[i] = (struct wait_sample){ .tid = child.pid,
						   .wait = { .syscall = SYS_futex, .sp = 0x8000 },
						   .stack = { timed, ARRAY_LENGTH(timed) },
						   .returned_at = (i + 2) * 5 * MS,
						   .sleeps = i };
		samples[i + 1] =
			(struct wait_sample){ .tid = child.pid,
					      .wait = { .syscall = SYS_ppoll, .sp = 0x9000 },
					      .stack = { polled, ARRAY_LENGTH(polled) },
					      .returned_at = samples[i].returned_at + 2 * MS,
					      .sleeps = i + 1 };
	}
	assert_true(waits_measure(&waits, child.process, &watch));
	assert_int_equal(waits.threads.items->main->wait.syscall, SYS_futex);
	waits_free(&waits);
	leave(child);
}

static void each_process_has_its_own_cycle(void **state)
{
	struct child fast, slow;
	const struct callback *callback;
	char text[200];

	(void)state;
	set("callback", "cycle");
	fast = join();
	slow = join();
	show_period(fast, 5 * MS);
	callback = chosen_for(fast);
	assert_int_equal(callback->pid, fast.pid);
	assert_int_equal(callback->period_ns, 5 * MS);
	assert_false(discovery_wants_watch(fast.discovery));
	assert_true(discovery_wants_watch(slow.discovery));
	show_period(slow, 20 * MS);
	callback = chosen_for(slow);
	assert_int_equal(callback->pid, slow.pid);
	assert_int_equal(callback->period_ns, 20 * MS);
	discovery_describe(slow.discovery, text, sizeof(text));
	assert_non_null(strstr(text, "every 20"));
	assert_null(strstr(text, "every 5"));
	leave(fast);
	leave(slow);
}

static void an_idle_process_stops_asking_once_another_has_a_cycle(void **state)
{
	struct child shell, player;

	(void)state;
	set("callback", "cycle");
	shell = join();
	for (int i = 0; i < 10; i++)
		show_period(shell, 0);
	assert_true(discovery_wants_watch(shell.discovery));
	player = join();
	show_period(player, 5 * MS);
	assert_false(discovery_wants_watch(shell.discovery));
	leave(shell);
	leave(player);
}

static void a_dead_process_leaves_its_cycle_to_one_of_the_same_period(void **state)
{
	(void)state;
	set("callback", "cycle");
	for (int i = 0; i < 10; i++) {
		struct child child = join();

		show_period(child, i % 2 ? 20 * MS : 5 * MS);
		assert_int_equal(take_choice(child), i % 2);
		assert_int_equal(plan->callbacks.items[i % 2].pid, i < 2 ? child.pid : 0);
		leave(child);
	}
	assert_int_equal(plan->callbacks.count, 2);
}

static void short_lives_need_one_callback(void **state)
{
	(void)state;
	set("callback", "thread:*");
	for (int i = 0; i < PLAN_MAX_CALLBACKS + 10; i++) {
		struct child child = join();

		assert_int_equal(chosen_for(child)->pid, i ? 0 : child.pid);
		leave(child);
	}
	assert_int_equal(plan->callbacks.count, 1);
	assert_int_equal(plan->threads.count + plan->notes.count, 0);
}

static void a_crowd_of_one_name_shares_in_the_end(void **state)
{
	struct child crowd[MAX_TWIN_CALLBACKS + 5];

	(void)state;
	set("callback", "thread:*");
	for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
		crowd[i] = join();
		assert_int_equal(chosen_for(crowd[i])->pid,
				 i <= MAX_TWIN_CALLBACKS ? crowd[i].pid : 0);
	}
	assert_int_equal(plan->callbacks.count, MAX_TWIN_CALLBACKS + 1);
	for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
		assert_int_equal(discovery_add_threads(crowd[i].discovery, NULL), 0);
		leave(crowd[i]);
	}
	assert_int_equal(plan->threads.count, 0);
}

static void an_exec_ends_the_choices_but_keeps_the_pid(void **state)
{
	struct child child, other;

	(void)state;
	set("callback", "thread:*");
	other = join();
	assert_int_equal(take_choice(other), 0);
	child = join();
	assert_int_equal(take_choice(child), 1);
	leave(other);
	discovery_free(child.discovery);
	assert_int_equal(take_choice(child), NO_CALLBACK);
	discover(&child);
	assert_int_equal(chosen_for(child)->pid, child.pid);
	assert_int_equal(plan->callbacks.count, 2);
	leave(child);
}

static void a_function_and_its_instance_are_plan_wide(void **state)
{
	struct child first, second;
	const struct probe *entry;
	struct arg_location expected;

	(void)state;
	set("callback", "render");
	assert_false(discovery_needs(plan = plan_new(options, NULL)).arguments);
	set("instance", "arg2");
	assert_true(discovery_needs(plan).arguments);
	first = join();
	second = join();
	assert_int_equal(plan->callbacks.count, 1);
	assert_int_equal(plan->callbacks.items[0].pid, 0);
	entry = &plan->probes.items[0];
	expected = sites_argument(entry->module, &entry->site, 2);
	assert_int_equal(entry->args[PROBE_ARG_INSTANCE].register_offset, expected.register_offset);
	assert_int_equal(entry->args[PROBE_ARG_INSTANCE].size, 8);
	assert_int_equal(entry->args[PROBE_ARG_KEY].place, ARG_NONE);
	assert_true(discovery_wants_probe(second.discovery, 0));
	leave(first);
	leave(second);
}

static void a_busy_hook_is_given_up_by_each_process_alone(void **state)
{
	struct child first, later;
	struct fake_library library;
	size_t busy, probes;

	(void)state;
	set("preset", "lws");
	fake_library_open(&library, "libwebsockets.so.17");
	first = join();
	busy = probe_named("lws_callback_on_writable", 0);
	probes = plan->probes.count;
	for (int i = 0; i < MAX_HOOK_HITS; i++) {
		assert_true(discovery_wants_probe(first.discovery, busy));
		hit(first, busy, first.pid, 0);
	}
	later = join();
	fake_library_close(&library);
	assert_false(discovery_wants_probe(first.discovery, busy));
	assert_true(discovery_wants_probe(first.discovery, probe_named("lws_create_vhost", 0)));
	assert_true(discovery_wants_probe(later.discovery, busy));
	assert_int_equal(plan->probes.count, probes);
	leave(first);
	leave(later);
}

static void a_return_is_paired_with_its_own_threads_call(void **state)
{
	struct child child;
	size_t entry, exit;

	(void)state;
	set("preset", "portaudio");
	child = join();
	entry = probe_named("Pa_OpenStream", 0);
	exit = probe_named("Pa_OpenStream", 1);
	hit(child, entry, 1, (uintptr_t)render);
	hit(child, entry, 2, (uintptr_t)refused);
	hit(child, exit, 3, 0);
	hit(child, exit, 2, (uint32_t)-9996);
	hit(child, exit, 2, 0);
	assert_int_equal(plan->callbacks.count, 0);
	hit(child, exit, 1, 0);
	assert_int_equal(plan->callbacks.count, 1);
	assert_string_equal(plan->callbacks.items[0].name, "render");
	leave(child);
}

static void scopes_in_one_process_do_not_stop_discovery_in_another(void **state)
{
	const struct callback *scope;
	struct fake_library libobs;
	struct child obs, other_obs, player;
	char name[8];

	(void)state;
	fake_library_open(&libobs, "libobs.so.0");
	obs = join();
	other_obs = join();
	fake_library_close(&libobs);
	assert_int_equal(plan->callbacks.count, 1);
	scope = &plan->callbacks.items[0];
	assert_int_equal(scope->kind, CALLBACK_SCOPE);
	assert_true(
		scope->name_instance(obs.process, (uintptr_t) "a long name", name, sizeof(name)));
	assert_string_equal(name, "a long ");
	assert_false(scope->name_instance(obs.process, 0, name, sizeof(name)));
	assert_int_equal(plan->probes.count, 3);
	VEC_EACH(probe, &plan->probes)
		assert_int_equal(probe->callback, 0);
	assert_false(discovery_wants_watch(obs.discovery));
	show_period(obs, 5 * MS);
	assert_int_equal(plan->threads.count, 0);

	player = join();
	assert_true(discovery_wants_watch(player.discovery));
	show_period(player, 5 * MS);
	assert_int_equal(chosen_for(player)->kind, CALLBACK_CYCLE);
	assert_true(discovery_wants_probe(player.discovery, probe_named("Pa_StartStream", 0)));
	assert_false(discovery_wants_probe(obs.discovery, probe_named("Pa_StartStream", 0)));
	leave(obs);
	leave(other_obs);
	leave(player);
}

static void only_the_chosen_frameworks_have_needs(void **state)
{
	struct plan_needs needs;

	(void)state;
	set("preset", "jack");
	plan = plan_new(options, NULL);
	needs = discovery_needs(plan);
	assert_true(needs.roles && needs.arguments && needs.waits && needs.threads);
	assert_false(needs.roles & 1U << PROBE_SCOPE_START);
	set("preset", "obs");
	assert_true(discovery_needs(plan).roles & 1U << PROBE_SCOPE_START);
}

static int set_up(void **state)
{
	options = cbt_options_new();
	plan = NULL;
	return options ? open_self(state) : -1;
}

static int tear_down(void **state)
{
	plan_free(plan);
	cbt_options_free(options);
	return close_self(state);
}

#define PLAN_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAN_TEST(each_process_has_its_own_cycle),
		PLAN_TEST(an_idle_process_stops_asking_once_another_has_a_cycle),
		PLAN_TEST(the_outer_wait_is_told_by_the_programs_own_frames),
		PLAN_TEST(an_idle_process_stops_asking_once_another_has_a_cycle),
		PLAN_TEST(a_dead_process_leaves_its_cycle_to_one_of_the_same_period),
		PLAN_TEST(short_lives_need_one_callback),
		PLAN_TEST(a_crowd_of_one_name_shares_in_the_end),
		PLAN_TEST(an_exec_ends_the_choices_but_keeps_the_pid),
		PLAN_TEST(a_function_and_its_instance_are_plan_wide),
		PLAN_TEST(a_busy_hook_is_given_up_by_each_process_alone),
		PLAN_TEST(a_return_is_paired_with_its_own_threads_call),
		PLAN_TEST(scopes_in_one_process_do_not_stop_discovery_in_another),
		PLAN_TEST(only_the_chosen_frameworks_have_needs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
