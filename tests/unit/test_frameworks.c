/* Made-up stacks: which calls are a framework's own, and which the application's. */
#include "fake_library.h"

#include "frameworks/lws_reasons.h"
#include "frameworks/stack.h"
#include "frameworks/table.h"

FAKE_FUNCTION(unnamed)
FAKE_FUNCTION(pw_main_loop_run)
FAKE_FUNCTION(pw_thread_loop_lock)

static struct code_address app, libc, libc_syscall, spa, pipewire, main_loop, loop_lock, pulse,
	pulse_common, jack;

#define OWNS(name, ...)                                                                            \
	framework_owns_call(name,                                                                  \
			    &(struct raw_stack){ (struct code_address[]){ __VA_ARGS__ },           \
						 sizeof((struct code_address[]){ __VA_ARGS__ }) /  \
							 sizeof(struct code_address) })

static struct code_address frame_in(const char *library, const char *function)
{
	struct module *module = module_named(library);

	assert_non_null(module);
	return (struct code_address){ module, symbol_named(module, function)->address, 0 };
}

static void pipewires_loop_takes_its_own_mutex(void **state)
{
	(void)state;
	assert_true(OWNS("pthread_mutex_lock", libc, spa, pipewire, libc, libc));
	assert_true(OWNS("futex", libc, libc, spa, pipewire, libc, libc));
	assert_true(OWNS("pthread_mutex_lock", libc, spa, main_loop, app, libc));
}

static void an_applications_lock_stays_its_own(void **state)
{
	const char *lock = "pthread_mutex_lock";

	(void)state;
	assert_false(OWNS(lock, libc, app, pipewire, spa, pipewire, libc));
	assert_false(OWNS("futex", libc, libc, app, pipewire, spa, pipewire, libc));
	/* The loop's lock, asked for by a callback and by a thread of the application. */
	assert_false(OWNS(lock, libc, spa, app, pipewire, spa, pipewire, libc));
	assert_false(OWNS(lock, libc, spa, loop_lock, app, libc));
	assert_false(OWNS(lock, libc, spa, app, libc));
	assert_false(OWNS(lock, libc, pulse_common, pulse, app, libc));
	/* A callback that ended with a jump to the lock has left no frame. */
	assert_false(OWNS(lock, libc, pipewire, spa, pipewire, libc));
}

static void libpulse_reads_its_own_socket(void **state)
{
	(void)state;
	assert_true(OWNS("recvmsg", libc, pulse_common, pulse, pulse_common, libc));
	assert_true(OWNS("recvfrom", libc, pulse_common, pulse, app, libc));
	assert_false(OWNS("recvfrom", libc, app, pulse, pulse_common, pulse, libc));
	assert_false(OWNS("recvfrom", libc, pulse, pulse_common, pulse, libc));
	assert_false(OWNS("recvfrom", libc, jack, libc));
}

static void a_jack_loop_only_hands_on_its_turn(void **state)
{
	(void)state;
	assert_true(OWNS("futex", libc_syscall, jack, app, jack, libc));
	assert_false(OWNS("futex", libc, jack, app, jack, libc));
	assert_false(OWNS("write", libc, jack, app, jack, libc));
	assert_false(OWNS("futex", libc_syscall, app, jack, libc));
}

static void what_is_unknown_is_not_excused(void **state)
{
	(void)state;
	assert_false(framework_owns_call("futex", &(struct raw_stack){ 0 }));
	assert_false(OWNS("futex", libc));
	assert_false(OWNS("futex", libc, { .address = 0x1000 }, jack));
	assert_false(OWNS(NULL, libc, jack, libc));
	assert_false(OWNS("mmap", libc, jack, libc));
}

static void every_hook_has_one_action(void **state)
{
	size_t hooks = 0;

	(void)state;
	FRAMEWORKS_EACH(framework)
		for (const struct hook *hook = framework->hooks; hook && hook->function; hook++) {
			assert_int_equal(!!hook->on_call + !!hook->on_return + !!hook->on_caller,
					 1);
			hooks++;
		}
	assert_true(hooks > 0);
}

static void reasons_of_later_versions_have_names(void **state)
{
	(void)state;
	assert_string_equal(lws_reasons.label(105), "LWS_CALLBACK_CONNECTING");
	assert_string_equal(lws_reasons.label(219), "LWS_CALLBACK_CLIENT_ESTABLISHED_EARLY");
	assert_null(lws_reasons.label(220));
}

static struct fake_library libraries[5];

static int set_up(void **state)
{
	static const char *const names[ARRAY_LENGTH(libraries)] = {
		"libspa-support.so", "libpipewire-0.3.so.0", "libpulse.so.0",
		"libpulsecommon-16.1.so", "libjack.so.0"
	};

	if (open_self(state))
		return -1;
	for (size_t i = 0; i < ARRAY_LENGTH(libraries); i++)
		fake_library_open(&libraries[i], names[i]);
	if (process_refresh(self, NULL))
		return -1;
	app = frame_in(module_name(self->executable), "unnamed");
	libc = frame_in("libc.so", "pthread_mutex_lock");
	libc_syscall = frame_in("libc.so", "syscall");
	spa = frame_in("libspa-support", "unnamed");
	pipewire = frame_in("libpipewire", "unnamed");
	main_loop = frame_in("libpipewire", "pw_main_loop_run");
	loop_lock = frame_in("libpipewire", "pw_thread_loop_lock");
	pulse = frame_in("libpulse.so", "unnamed");
	pulse_common = frame_in("libpulsecommon", "unnamed");
	jack = frame_in("libjack", "unnamed");
	return 0;
}

static int tear_down(void **state)
{
	for (size_t i = 0; i < ARRAY_LENGTH(libraries); i++)
		fake_library_close(&libraries[i]);
	return close_self(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pipewires_loop_takes_its_own_mutex),
		cmocka_unit_test(an_applications_lock_stays_its_own),
		cmocka_unit_test(libpulse_reads_its_own_socket),
		cmocka_unit_test(a_jack_loop_only_hands_on_its_turn),
		cmocka_unit_test(what_is_unknown_is_not_excused),
		cmocka_unit_test(every_hook_has_one_action),
		cmocka_unit_test(reasons_of_later_versions_have_names),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
