/*
 * Says what it noticed of being held. ROUNDS times it loads LIB, forks, and spawns a program, on
 * its main thread and on another, while a third waits in epoll_wait. Each round calls process()
 * once in the forked child, and LIB's plugin_process() once.
 * Usage: observant LIB ROUNDS
 */
#include "harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/wait.h>

static const char *library;
static _Atomic int interruptions, stops, continues;

PROBED void process(void)
{
	BARRIER();
}

static void count_continue(int signal)
{
	continues += signal == SIGCONT;
}

static void *wait_for_nothing(void *unused)
{
	int nothing = epoll_create1(0);
	struct epoll_event event;
	sigset_t blocked;

	/* A child that ends within posix_spawn, which blocks signals, would interrupt us itself. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	while (epoll_wait(nothing, &event, 1, -1) < 0 && errno == EINTR)
		interruptions++;
	return unused;
}

static void await_child(pid_t child)
{
	int status = 0;

	while (waitpid(child, &status, WUNTRACED | WCONTINUED) == child && !WIFEXITED(status))
		stops++;
	CHECK(status == 0);
}

static void *run_round(void *unused)
{
	char *words[] = { "true", NULL };
	void *plugin = dlopen(library, RTLD_NOW);
	pid_t child;

	CHECK(plugin);
	((void (*)(void))dlsym(plugin, "plugin_process"))();
	dlclose(plugin);
	child = fork();
	if (!child) {
		process();
		_exit(0);
	}
	await_child(child);
	CHECK(!posix_spawnp(&child, words[0], NULL, NULL, words, environ));
	await_child(child);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	library = argv[1];
	signal(SIGCONT, count_continue);
	start_thread("waiter", wait_for_nothing, NULL);
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		if (round % 2)
			run_round(NULL);
		else
			join_thread(start_thread("loader", run_round, NULL));
	}
	printf("%d interruptions, %d stops, %d continues\n", interruptions, stops, continues);
	return 0;
}
