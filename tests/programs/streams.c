/* Several threads, processes or objects that share one callback. */
#include "harness.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

#define PERIOD (20 * MS)
#define STALL (400 * MS)
#define STALLS 3
#define POOL 3

PROBED void process(int64_t ns)
{
	if (ns < 0)
		pause();
	spin(ns);
}

static void run_periodic(int64_t period, int64_t work, int calls)
{
	for (int64_t due = now(); calls--;) {
		nap_until(due += period);
		process(work);
	}
}

static void *run_steadily(void *unused)
{
	run_periodic(PERIOD, 0, (STALLS + 1) * 15 + STALLS * STALL / PERIOD);
	return unused;
}

static void one_of_two_stalls(void)
{
	pthread_t steady = start_thread("steady", run_steadily, NULL);

	sleep_for(PERIOD / 3);
	for (int i = 0; i <= STALLS; i++) {
		sleep_for(i ? STALL : 0);
		run_periodic(PERIOD, 0, 15);
	}
	join_thread(steady);
	truth("stalled_tid", gettid());
	truth("stalls", STALLS);
}

static sem_t turns[POOL];
static int calls_in_a_turn;

/* The third thread stalls the whole pool once. */
static void *take_turns(void *own)
{
	sem_t *turn = own;

	for (int round = 0; round < 3; round++) {
		sem_wait(turn);
		sleep_for(round == 1 && turn == &turns[2] ? STALL : 0);
		run_periodic(PERIOD, 0, calls_in_a_turn);
		sem_post(&turns[(turn - turns + 1) % POOL]);
	}
	return NULL;
}

static void run_pool(int calls)
{
	pthread_t threads[POOL];

	calls_in_a_turn = calls;
	for (int i = 0; i < POOL; i++)
		sem_init(&turns[i], 0, !i);
	for (int i = 0; i < POOL; i++)
		threads[i] = start_thread("pool", take_turns, &turns[i]);
	for (int i = 0; i < POOL; i++)
		join_thread(threads[i]);
}

/* One thread makes most calls, and keeps a period of its own in between. */
static void *help_out(void *unused)
{
	for (int i = 0; i < 8; i++) {
		sem_wait(&turns[1]);
		process(0);
	}
	return unused;
}

static void pool_with_a_helper(void)
{
	pthread_t helper;
	int64_t due = now();

	sem_init(&turns[1], 0, 0);
	helper = start_thread("helper", help_out, NULL);
	for (int job = 1; job <= 80; job++) {
		nap_until(due += PERIOD);
		if (job % 10)
			process(0);
		else
			sem_post(&turns[1]);
	}
	join_thread(helper);
}

static void *run_quickly(void *unused)
{
	run_periodic(PERIOD / 2, 0, 60);
	return unused;
}

static void restart_more_slowly(void)
{
	join_thread(start_thread("first", run_quickly, NULL));
	run_periodic(5 * PERIOD, PERIOD, 15);
}

static void pool_by_call(void)
{
	run_pool(1);
}

static void pool_by_stretch(void)
{
	run_pool(12);
}

static void *live_briefly(void *is_late)
{
	run_periodic(PERIOD, 0, 7);
	if (is_late)
		process(3 * PERIOD);
	return NULL;
}

static void short_lives(void)
{
	for (intptr_t i = 0; i < 20; i++)
		join_thread(start_thread("brief", live_briefly, (void *)(i / 8)));
	truth("late", 12);
}

static void two_periods(void)
{
	pid_t child = fork();

	if (!child) {
		run_periodic(100 * MS, 30 * MS, 25);
		_exit(0);
	}
	run_periodic(10 * MS, 0, 250);
	waitpid(child, NULL, 0);
}

static void child_dies_in_a_call(void)
{
	pid_t child = fork();

	if (!child)
		process(-1);
	sleep_for(200 * MS);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	run_periodic(PERIOD, 0, 100);
}

PROBED void render(const int *voice)
{
	if (*voice)
		syscall(SYS_getppid);
	process(0);
	BARRIER();
}

static void two_voices(void)
{
	static const int quiet = 0, noisy = 1;

	for (int i = 0; i < 10; i++) {
		render(&quiet);
		render(&noisy);
		render(&noisy);
	}
	truth("quiet", (intptr_t)&quiet);
	truth("noisy", (intptr_t)&noisy);
}

static void many_voices(void)
{
	static const int voices[3000];

	for (size_t i = 0; i < COUNT_OF(voices); i++)
		render(&voices[i]);
	process(0);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "stalls", one_of_two_stalls },
		{ "pool-by-call", pool_by_call },
		{ "pool-by-stretch", pool_by_stretch },
		{ "two-periods", two_periods },
		{ "dying-child", child_dies_in_a_call },
		{ "voices", two_voices },
		{ "choir", many_voices },
		{ "pool-with-helper", pool_with_a_helper },
		{ "restart", restart_more_slowly },
		{ "short-lives", short_lives },
	};
	const struct scenario *scenario = FIND_SCENARIO(scenarios, argv[1]);

	if (argc < 3)
		return run_rounds(scenario);
	scenario->run(); /* launched */
	return 0;
}
