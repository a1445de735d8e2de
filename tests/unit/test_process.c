#include "binary/demangle.h"
#include "binary/symbolise.h"
#include "own_process.h"
#include "process/find.h"
#include "process/mutexes.h"
#include "process/syscalls.h"
#include "process/threads.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* A child of that name, whose main thread has gone if HEADLESS. */
static pid_t start_child(const char *name, bool headless)
{
	int ready[2];
	pthread_t thread;
	pid_t pid;
	char byte;

	assert_int_equal(pipe(ready), 0);
	pid = fork();
	if (!pid) {
		prctl(PR_SET_NAME, name);
		alarm(60);
		if (headless)
			pthread_create(&thread, NULL, wait_for_ever, NULL);
		close(ready[1]);
		if (headless)
			syscall(SYS_exit, 0);
		wait_for_ever(NULL);
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 0);
	close(ready[0]);
	return pid;
}

static void end_child(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void finds_a_process_by_name(void **state)
{
	char name[32], longer[80], id[16];
	struct cbt_error error;
	pid_t first, other, twin;
	siginfo_t info;

	(void)state;
	snprintf(name, sizeof(name), "a) %d", getpid());
	snprintf(longer, sizeof(longer), "%s with a long name", name);
	other = start_child(longer, false);
	assert_int_equal(process_find(longer, NULL), other);
	assert_int_equal(process_find(name, &error), -1);
	assert_non_null(strstr(error.message, "did you mean"));
	first = start_child(name, false);
	assert_int_equal(process_find(name, NULL), first);
	twin = start_child(name, false);
	assert_int_equal(process_find(name, &error), -1);
	snprintf(id, sizeof(id), "%d", twin);
	assert_non_null(strstr(error.message, id));
	kill(twin, SIGKILL);
	waitid(P_PID, twin, &info, WEXITED | WNOWAIT);
	assert_int_equal(process_find(name, NULL), first);
	assert_null(process_open(twin, modules, &error));
	assert_non_null(strstr(error.message, "has exited"));
	end_child(twin);
	end_child(first);
	end_child(other);
	assert_int_equal(process_find("99999999999999999999", NULL), -1);
}

/* Runs PATH, which is this program, until it is killed. */
static pid_t start_program(const char *path)
{
	int ready[2];
	pid_t pid;
	char byte;

	assert_int_equal(pipe(ready), 0);
	pid = fork();
	if (!pid) {
		dup2(ready[1], STDOUT_FILENO);
		execl(path, path, "wait", NULL);
		_exit(1);
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return pid;
}

/* As pipewire-pulse is a link to pipewire. */
static void tells_a_program_from_a_link_to_it(void **state)
{
	char program[PATH_MAX], alias[PATH_MAX + 8], upper[16];
	pid_t direct, linked;
	int fd;

	(void)state;
	/* Beside this program, since /tmp may forbid running one. */
	snprintf(program, sizeof(program), "%s/pw%d",
		 dirname(strdupa(module_path(self->executable))), getpid());
	snprintf(alias, sizeof(alias), "%s-p", program);
	snprintf(upper, sizeof(upper), "PW%d", getpid());
	fd = open(program, O_WRONLY | O_CREAT, 0700);
	assert_true(sendfile(fd, module_fd(self->executable), &(off_t){ 0 }, INT32_MAX) > 0);
	close(fd);
	assert_int_equal(symlink(program, alias), 0);
	linked = start_program(alias);
	assert_int_equal(process_find(strrchr(program, '/') + 1, NULL), linked);
	direct = start_program(program);
	assert_int_equal(process_find(strrchr(program, '/') + 1, NULL), direct);
	assert_int_equal(process_find(upper, NULL), direct);
	assert_int_equal(process_find(program, NULL), direct);
	assert_int_equal(process_find(strrchr(alias, '/') + 1, NULL), linked);
	assert_int_equal(process_find(alias, NULL), linked);
	end_child(direct);
	end_child(linked);
	unlink(alias);
	unlink(program);
}

static void reads_a_process_whose_main_thread_has_gone(void **state)
{
	pid_t pid = start_child("headless", true);
	struct process *process = process_open(pid, modules, NULL);
	struct process_threads threads;
	size_t count;
	char text[16];

	(void)state;
	while (process_live_tid(process) == pid)
		usleep(1000);
	assert_int_equal(process_refresh(process, NULL), 0);
	assert_ptr_equal(process->executable, self->executable);
	assert_int_equal(process_read(process, (uintptr_t) "text", text, 5), 5);
	assert_true(process_code_size(process) > 0);
	assert_int_equal(process_list_threads(process, &threads), 0);
	assert_int_equal(threads.list.count, 1);
	snprintf(text, sizeof(text), "%d", threads.list.items[0].tid);
	assert_int_equal(process_find(text, NULL), pid);
	VEC_FREE(&threads.list);
	count = process->mappings.count;
	end_child(pid);
	assert_int_equal(process_refresh(process, NULL), -1);
	assert_int_equal(process->mappings.count, count);
	process_close(process);
}

static void follows_dlopen_and_dlclose(void **state)
{
	uint64_t before = process_code_size(self);
	void *library = dlopen("libanl.so.1", RTLD_NOW);
	const struct mapping *found = NULL;
	uint64_t start;

	(void)state;
	assert_int_not_equal(process_code_size(self), before);
	assert_int_equal(process_refresh(self, NULL), 0);
	VEC_EACH(mapping, &self->mappings)
		if (mapping->module == module_named("libanl"))
			found = mapping;
	start = found ? found->start : 0;
	assert_true(start);
	dlclose(library);
	assert_int_equal(process_refresh(self, NULL), 0);
	assert_true(process_mapping_at(self, start)->gone);
}

static void survives_a_file_that_is_cut_short(void **state)
{
	int fd = memfd_create("cut", 0), original = module_fd(self->executable);
	struct source_frame frame;
	const struct mapping *mapping;
	uint64_t offset;
	off_t from = 0;
	size_t count;
	void *code;

	(void)state;
	assert_true(sendfile(fd, original, &from, INT32_MAX) > 0);
	assert_true(module_file_offset(self->executable, address_of(end_child), &offset));
	code = mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, (off_t)offset & -getpagesize());
	assert_int_equal(process_refresh(self, NULL), 0);
	mapping = process_mapping_at(self, (uintptr_t)code);
	/* A file with no path can be had only through map_files, which takes privilege. */
	assert_true(mapping || geteuid());
	if (mapping) {
		assert_false(module_is_go(mapping->module));
		assert_int_equal(ftruncate(fd, 100), 0);
		module_functions(mapping->module, &count);
		assert_int_equal(count, 0);
		module_symbolise(mapping->module, address_of(end_child), false, &frame, 1);
		assert_null(frame.function);
	}
	munmap(code, 1);
	close(fd);
}

static void prefers_public_names(void **state)
{
	static const char *const names[] = { "malloc", "free", "write", "pthread_mutex_lock" };
	struct module *libc = module_named("libc.so");
	struct source_frame frame;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		module_symbolise(libc, symbol_named(libc, names[i])->address + 4, false, &frame, 1);
		assert_string_equal(frame.function, names[i]);
		assert_int_equal(frame.offset, 4);
	}
	assert_true(module_imports(self->executable, "ftruncate"));
	assert_false(module_imports(libc, "ftruncate"));
}

static void check_name(const char *name, bool parameters, const char *expected)
{
	char *plain = demangle(name, parameters);

	assert_string_equal(plain, expected);
	free(plain);
}

static void demangles(void **state)
{
	char bomb[1024] = "_Z1f1AIiiE";

	(void)state;
	check_name("_ZN5synth5Voice6renderEPfi", true, "synth::Voice::render(float*, int)");
	check_name("_ZN5synth5Voice6renderEPfi.cold", false, "synth::Voice::render");
	check_name("_Z3mixIfEvT_", true, "mix<float>(float)");
	check_name("_ZN6engine7process17h0123456789abcdefE.llvm.42", false, "engine::process");
	check_name("_RNvCs1234_6engine7process", false, "engine::process");
	check_name("mix.constprop.0.isra.0", false, "mix");
	check_name("main.partition", false, "main.partition");
	check_name("f", true, "f");
	/* Each parameter holds the one before it twice. */
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		snprintf(bomb + strlen(bomb), 16, "S_IS%c_S%c_E", *digit, *digit);
	check_name(bomb, true, bomb);
}

static void names_syscalls(void **state)
{
	(void)state;
	assert_string_equal(syscall_name(SYS_futex, false), "futex");
	assert_string_equal(syscall_name(SYS_newfstatat, false), "newfstatat");
	assert_string_equal(syscall_name(455, false), "futex_wait");
	assert_string_equal(syscall_name(471, false), "rseq_slice_yield");
	assert_string_equal(syscall_name(472, true), "fchroot");
	assert_null(syscall_name(-1, false));
#ifdef __x86_64__
	assert_string_equal(syscall_name(4, true), "write");
#endif
	assert_string_equal(futex_operation_name(FUTEX_LOCK_PI_PRIVATE), "LOCK_PI");
	assert_null(futex_operation_name(99));
}

struct locker {
	pthread_mutex_t own, *awaited;
	pthread_t thread;
	_Atomic pid_t tid;
};

static void *lock_both(void *argument)
{
	struct locker *locker = argument;

	pthread_mutex_lock(&locker->own);
	locker->tid = gettid();
	pthread_mutex_lock(locker->awaited);
	pthread_mutex_unlock(locker->awaited);
	pthread_mutex_unlock(&locker->own);
	return NULL;
}

static void follows_mutexes_to_the_last_holder(void **state)
{
	pthread_mutex_t ours = PTHREAD_MUTEX_INITIALIZER;
	struct locker lockers[2] = { { .awaited = &ours }, { .awaited = &lockers[0].own } };
	struct process_thread holder;
	pthread_mutexattr_t inheriting;

	(void)state;
	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&lockers[0].own, &inheriting);
	pthread_mutex_lock(&ours);
	for (struct locker *locker = lockers; locker < lockers + 2; locker++) {
		assert_int_equal(pthread_create(&locker->thread, NULL, lock_both, locker), 0);
		for (int i = 0; i < 5000 && !process_find_mutex_holder(self, locker->tid, &holder);
		     i++)
			usleep(1000);
		assert_true(process_find_mutex_holder(self, locker->tid, &holder));
		assert_int_equal(holder.tid, gettid());
	}
	assert_false(process_find_mutex_holder(self, gettid(), &holder));
	pthread_mutex_unlock(&ours);
	pthread_join(lockers[0].thread, NULL);
	pthread_join(lockers[1].thread, NULL);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_mutexes_to_the_last_holder),
		cmocka_unit_test(finds_a_process_by_name),
		cmocka_unit_test(tells_a_program_from_a_link_to_it),
		cmocka_unit_test(reads_a_process_whose_main_thread_has_gone),
		cmocka_unit_test(follows_dlopen_and_dlclose),
		cmocka_unit_test(survives_a_file_that_is_cut_short),
		cmocka_unit_test(prefers_public_names),
		cmocka_unit_test(demangles),
		cmocka_unit_test(names_syscalls),
	};

	if (argc > 1 && !strcmp(argv[1], "wait") && write(STDOUT_FILENO, "", 1) == 1) {
		alarm(60);
		wait_for_ever(NULL);
	}
	return cmocka_run_group_tests(tests, open_self, close_self);
}
