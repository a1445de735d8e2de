/* A process that forks, execs, loses its main thread, and loads and unloads plug-ins. */
#include "harness.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>

#define CALLS 100

static char **arguments;

PROBED void process(void)
{
	KEEP(getppid());
}

static void plain(void)
{
	for (int i = 0; i < CALLS; i++)
		process();
}

static void flat_out(void)
{
	static long calls;

	for (int64_t end = now() + 500 * MS; now() < end; calls += CALLS)
		plain();
	truth("calls", calls);
}

static void forks(void)
{
	int status;
	pid_t child;

	plain();
	child = fork();
	plain();
	if (child == 0)
		_exit(0);
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void execs(void)
{
	plain();
	execl(arguments[2], arguments[2], "plain", NULL);
	CHECK(!"exec");
}

static void *carry_on(void *unused)
{
	for (done();; done())
		plain();
	return unused;
}

static void main_exits(void)
{
	plain();
	start_thread("survivor", carry_on, NULL);
	pthread_exit(NULL);
}

/* For each plug-in that the arguments name: a round that loads it, and a round that runs it. */
static void plug_ins(void)
{
	for (char **path = &arguments[2]; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		void (*run)(void);

		CHECK(library);
		run = (void (*)(void))dlsym(library, "effect_run");
		truth("address", (intptr_t)run);
		done();
		for (int i = 0; i < CALLS; i++)
			run();
		if (path[1])
			dlclose(library);
	}
}

PROBED void doomed(bool die)
{
	if (die)
		syscall(SYS_exit, 0);
	BARRIER();
}

static void *take_turn(void *die)
{
	truth("tid", gettid());
	doomed(die);
	return NULL;
}

/* A thread dies in mid-call, and the next gets its id. Run it in a pid namespace of its own. */
static void reuses_tid(void)
{
	int last_pid = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);

	for (int i = 0; i < 10; i++) {
		CHECK(pwrite(last_pid, "99", 2, 0) == 2);
		join_thread(start_thread("reused", take_turn, i % 2 ? NULL : &last_pid));
		sleep_for(50 * MS); /* the id is released a moment after the join */
	}
}

PROBED void await_byte(int fifo)
{
	char byte;

	CHECK(read(fifo, &byte, 1) == 1);
}

static void reads_fifo(void)
{
	static int fifo;

	fifo = fifo ?: open(arguments[2], O_RDWR);
	puts("reading");
	fflush(stdout);
	await_byte(fifo);
}

static void hostile_name(void)
{
	pthread_setname_np(pthread_self(), "\033]0;x\a\n\033[2J\xff");
	plain();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", plain },
		{ "flat-out", flat_out },
		{ "fork", forks },
		{ "exec", execs },
		{ "main-exits", main_exits },
		{ "plug-ins", plug_ins },
		{ "reuse-tid", reuses_tid },
		{ "fifo", reads_fifo },
		{ "hostile-name", hostile_name },
	};

	CHECK(argc > 1);
	arguments = argv;
	return run_rounds(FIND_SCENARIO(scenarios, argv[1]));
}
