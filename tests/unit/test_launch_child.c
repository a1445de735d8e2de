/* Real child processes, without a trace. */
#include "launch/child.h"
#include "launch/patterns.h"
#include "launch/wait.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct launch launch;
static struct child child;
static struct cbt_error error;

static void scrape(void *context, const char *line)
{
	(void)context;
	patterns_match(&launch, 0, line);
}

static const char *output(void)
{
	static char text[256];
	ssize_t size = pread(launch.output_fd, text, sizeof(text) - 1, 0);

	text[size < 0 ? 0 : size] = '\0';
	return text;
}

static void prepare(const char *script)
{
	struct words *words;

	assert_int_equal(launch_init(&launch, &error), 0);
	words = &launch.stages.items[0].words;
	assert_true(words_add(words, "sh") && words_add(words, "-c") && words_add(words, script));
	launch.keep_root = true;
	launch.grace_ns = 60 * SECOND;
	launch.output_fd = memfd_create("output", MFD_CLOEXEC);
	assert_int_equal(patterns_add(&launch, PATTERN_SCRAPE, "n=n=([0-9]+)", &error), 0);
	assert_int_equal(launch_prepare(&launch, &error), 0);
	assert_int_equal(child_prepare(&child, &launch, 0, &error), 0);
}

static void run_until_it_prints(const char *script)
{
	prepare(script);
	assert_int_equal(child_release(&child, scrape, NULL, &error), 0);
	for (int tries = 0; tries < 6000 && !*output(); tries++)
		wait_readable(NULL, 0, wait_after(10 * MILLISECOND));
}

static int finish(void)
{
	wait_readable(&child.exit_fd, 1, wait_after(60 * SECOND));
	assert_int_equal(child_finish(&child, -1, &error), 0);
	child_free(&child);
	return launch.stages.items[0].status;
}

static int clean_up(void **state)
{
	(void)state;
	close(launch.output_fd);
	launch_free(&launch);
	return 0;
}

static void a_child_that_is_never_released_runs_nothing(void **state)
{
	pid_t pid;

	(void)state;
	prepare("echo ran");
	pid = child.spawn.pid;
	child_free(&child);
	assert_string_equal(output(), "");
	assert_int_equal(kill(pid, 0), -1);
}

static void output_is_drained_past_the_exit(void **state)
{
	(void)state;
	run_until_it_prints("printf 'n=1\\r\\n'; (sleep 0.2; printf n=2) & exit 7");
	assert_int_equal(finish(), 7);
	assert_string_equal(output(), "n=1\r\nn=2");
	assert_string_equal(launch.stages.items[0].values[0], "2");
	assert_false(child.output_open);
}

static void cancelling_sends_sigterm_first(void **state)
{
	(void)state;
	run_until_it_prints("echo n=1; exec sleep 60");
	assert_int_equal(child_cancel(&child, -1, &error), 0);
	assert_int_equal(finish(), LAUNCH_SIGNALLED + SIGTERM);
	assert_true(child.terminated && !child.killed);
}

static void a_stubborn_child_is_killed_after_the_grace_period(void **state)
{
	(void)state;
	run_until_it_prints("trap '' TERM; echo n=1; exec sleep 60");
	launch.grace_ns = 100 * MILLISECOND;
	assert_int_equal(child_cancel(&child, -1, &error), 0);
	assert_int_equal(finish(), LAUNCH_SIGNALLED + SIGKILL);
	assert_true(child.killed);
}

static void a_child_that_had_ended_is_reported_as_it_ended(void **state)
{
	(void)state;
	run_until_it_prints("echo n=1; exit 4");
	wait_readable(&child.exit_fd, 1, NEVER);
	assert_int_equal(child_cancel(&child, -1, &error), 0);
	assert_int_equal(finish(), 4);
	assert_false(child.terminated);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_child_that_is_never_released_runs_nothing, clean_up),
		cmocka_unit_test_teardown(output_is_drained_past_the_exit, clean_up),
		cmocka_unit_test_teardown(cancelling_sends_sigterm_first, clean_up),
		cmocka_unit_test_teardown(a_stubborn_child_is_killed_after_the_grace_period,
					  clean_up),
		cmocka_unit_test_teardown(a_child_that_had_ended_is_reported_as_it_ended, clean_up),
	};
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTTOU);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
