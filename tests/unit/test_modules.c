/* What modules promise to two threads, and what they keep of a process that has gone. */
#include "binary/cfi.h"
#include "binary/module_set.h"
#include "binary/sites.h"
#include "binary/symbolise.h"
#include "own_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#define ROUNDS 10
#define CHILDREN 200

struct naming {
	struct module *module;
	uint64_t address;
	const char *expected;
	int wrong;
};

static void *name_many(void *context)
{
	struct naming *naming = context;
	struct source_frame frame;

	for (int i = 0; i < 2000; i++) {
		module_symbolise(naming->module, naming->address + 16ULL * i, false, &frame, 1);
		module_symbolise(naming->module, naming->address, false, &frame, 1);
		naming->wrong += !frame.function || strcmp(frame.function, naming->expected) != 0 ||
				 !strstr(module_path(naming->module), module_name(naming->module));
	}
	return NULL;
}

/* All that an event loop does with a module. */
static void use_as_owner(struct module *module, uint64_t function)
{
	struct entry_site entry;
	uint64_t start, size;

	assert_true(module_function_bounds(module, function + 4, &start, &size));
	assert_int_equal(start, function);
	assert_int_equal(cfi_frame_state(module, function), FRAME_BARE);
	assert_int_equal(sites_find_entry(module, function, ENTRY_TO_COUNT, &entry, NULL), 0);
	assert_int_equal(module_count_inlined(module, function), 0);
	module_forget_functions(module);
	assert_ptr_equal(module_set_add_file(module->set, dup(module_fd(module)), "again", -1),
			 module);
}

static void symbolises_beside_the_owner(void **state)
{
	(void)state;
	/* A new set each round, since the races are in what is read on first use. */
	for (int round = 0; round < ROUNDS; round++) {
		struct module_set *fresh = module_set_new(NULL, 0, false);
		struct process *process = process_open(getpid(), fresh, NULL);
		struct naming namings[] = {
			{ process->executable, address_of(name_many), "name_many", 0 },
			{ process->executable, address_of(process_open), "process_open", 0 },
		};
		pthread_t threads[ARRAY_LENGTH(namings)];

		for (size_t i = 0; i < ARRAY_LENGTH(namings); i++)
			assert_int_equal(pthread_create(&threads[i], NULL, name_many, &namings[i]),
					 0);
		for (int i = 0; i < 5; i++)
			use_as_owner(process->executable, namings[0].address);
		for (size_t i = 0; i < ARRAY_LENGTH(namings); i++) {
			pthread_join(threads[i], NULL);
			assert_int_equal(namings[i].wrong, 0);
		}
		process_close(process);
		module_set_free(fresh);
	}
}

static void the_owner_never_waits_for_symbolising(void **state)
{
	(void)state;
	alarm(60);
	pthread_mutex_lock(&modules->symbolising_lock);
	use_as_owner(self->executable, address_of(name_many));
	assert_int_equal(process_refresh(self, NULL), 0);
	pthread_mutex_unlock(&modules->symbolising_lock);
	alarm(0);
}

static size_t count_descriptors(void)
{
	DIR *list = opendir("/proc/self/fd");
	size_t count = 0;

	while (list && readdir(list))
		count++;
	if (list)
		closedir(list);
	return count;
}

/* The child has a root of its own where we may give it one, as in a sandbox. */
static void inspect_a_child(void)
{
	struct process *process;
	pid_t pid = fork();

	if (!pid) {
		unshare(geteuid() ? CLONE_NEWUSER | CLONE_NEWNS : CLONE_NEWNS);
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(pid, NULL, WUNTRACED);
	process = process_open(pid, modules, NULL);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	assert_non_null(process);
	process_close(process);
}

static void keeps_nothing_of_a_closed_process(void **state)
{
	size_t descriptors, module_count, bytes;

	(void)state;
	/* Until malloc's own caches are full. */
	for (int i = 0; i < 20; i++)
		inspect_a_child();
	descriptors = count_descriptors();
	module_count = module_set_count(modules);
	bytes = mallinfo2().uordblks;
	for (int i = 0; i < CHILDREN; i++)
		inspect_a_child();
	assert_int_equal(count_descriptors(), descriptors);
	assert_int_equal(module_set_count(modules), module_count);
	/* The smallest block that could leak takes 32 bytes. */
	assert_true(mallinfo2().uordblks < bytes + 32UL * CHILDREN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbolises_beside_the_owner),
		cmocka_unit_test(the_owner_never_waits_for_symbolising),
		cmocka_unit_test(keeps_nothing_of_a_closed_process),
	};

	return cmocka_run_group_tests(tests, open_self, close_self);
}
