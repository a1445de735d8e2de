/*
 * What the traced test programs share, in C or C++. A program sets itself up, calls wait_for_go(),
 * does its work, prints what really happened with truth(), and calls done(). It exits when its
 * standard input ends, so it cannot outlive its test.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A function that keeps its name and is really called. */
#ifdef __clang__
#define PROBED __attribute__((noinline, used))
#else
#define PROBED __attribute__((noipa, used))
#endif

/* Keeps an empty function's calls; after a call, keeps that from becoming a jump. */
#define BARRIER() __asm__ volatile("" ::: "memory")

/* Keeps VALUE, and whatever made it, from being optimised away. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

#define CHECK(condition) check_that(condition, #condition)

static inline void check_that(bool holds, const char *condition)
{
	if (!holds) {
		fprintf(stderr, "failed: %s (%s)\n", condition, strerror(errno));
		_exit(1);
	}
}

static inline void say_and_wait(const char *word)
{
	char byte;

	puts(word);
	fflush(stdout);
	if (read(STDIN_FILENO, &byte, 1) != 1)
		_exit(0);
}

static inline void wait_for_go(void)
{
	say_and_wait("ready");
}

/* Returns if the test asks for another round. */
static inline void done(void)
{
	say_and_wait("done");
}

/* Buffered until done(). */
static inline void truth(const char *name, int64_t value)
{
	printf("%s=%lld\n", name, (long long)value);
}

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* Computes for NS of wall time. */
static inline void spin(int64_t ns)
{
	for (int64_t end = now() + ns; now() < end;)
		for (int i = 0; i < 2000; i++)
			BARRIER();
}

static inline void sleep_until(int64_t at)
{
	struct timespec time = { at / SECOND, at % SECOND };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
}

/* By a relative sleep, which states no period. */
static inline void nap_until(int64_t at)
{
	for (int64_t left; (left = at - now()) > 0;)
		usleep((left + US - 1) / US);
}

static inline void sleep_for(int64_t ns)
{
	sleep_until(now() + ns);
}

/* SCHED_FIFO for the calling thread, or SCHED_OTHER for 0. */
static inline void set_priority(int priority)
{
	struct sched_param parameters = { .sched_priority = priority };

	CHECK(sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER, &parameters) == 0);
}

/* Pins the calling thread, and those that it starts, to the last core that it may use. */
static inline void pin_to_one_core(void)
{
	int last = CPU_SETSIZE - 1;
	cpu_set_t cores;

	CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
	while (!CPU_ISSET(last, &cores))
		last--;
	CPU_ZERO(&cores);
	CPU_SET(last, &cores);
	CHECK(sched_setaffinity(0, sizeof(cores), &cores) == 0);
}

static inline pthread_t start_thread(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, argument) == 0);
	pthread_setname_np(thread, name);
	return thread;
}

static inline void join_thread(pthread_t thread)
{
	CHECK(pthread_join(thread, NULL) == 0);
}

/* A program of several cases runs the one that its first argument names. */
struct scenario {
	const char *name;
	void (*run)(void);
};

#define FIND_SCENARIO(scenarios, name) find_scenario(scenarios, COUNT_OF(scenarios), name)

static inline const struct scenario *find_scenario(const struct scenario *scenarios, size_t count,
						   const char *name)
{
	for (size_t i = 0; name && i < count; i++)
		if (strcmp(scenarios[i].name, name) == 0)
			return &scenarios[i];
	fprintf(stderr, "no such scenario\n");
	_exit(2);
}

/* Runs SCENARIO once for each go. */
static inline int run_rounds(const struct scenario *scenario)
{
	for (wait_for_go();; done())
		scenario->run();
	return 0;
}

#endif
