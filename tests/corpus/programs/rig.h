/*
 * What the corpus's programs share. Each runs the scenario that its first argument names, with all
 * times multiplied by the second, and counts its own misses in the file on its standard input.
 * An alarm ends it, and so bounds every spin.
 */
#ifndef RIG_H
#define RIG_H

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>

#include "../../programs/harness.h"

#define LIFE_SECONDS 20
#define FRAMES(count) ((count) / 48.0) /* in milliseconds, at 48 kHz */

/* Shared memory, so that counting makes no syscall and outlives a kill. */
static struct tally {
	_Atomic int64_t cycles, misses;
	_Atomic int64_t cue; /* set from outside, for what is to happen only once */
} * tally;

static long stretch;
static double steps_per_ms = 20000;
static char **arguments; /* those after the first two */

static inline int64_t ms(double count)
{
	return (int64_t)(count * MS * stretch);
}

static inline long steps(double milliseconds)
{
	return (long)(milliseconds * steps_per_ms);
}

static inline void compute(long count)
{
	volatile float level = 1;

	while (count--)
		level = level * 0.999f + 0.001f;
}

/* A fixed amount of computation, which takes longer if the core is taken away. */
static inline void work(double milliseconds)
{
	compute(steps(milliseconds));
}

/* Between 0.6 and 1.4 times as long. */
static inline int64_t about(double milliseconds)
{
	static _Thread_local uint32_t state = 1;

	state = state * 1664525 + 1013904223;
	return ms(milliseconds * (0.6 + 0.8 * state / UINT32_MAX));
}

/* True about three times a second. */
static inline bool now_and_then(void)
{
	static _Thread_local int64_t next;
	bool due = next && now() > next;

	if (due || !next)
		next = now() + about(300);
	return due;
}

enum core {
	ANY_CORE,
	FIRST_CORE,
	LAST_CORE
};

static cpu_set_t all_cores;

static inline void become(const char *name, int priority, enum core core)
{
	cpu_set_t cores = all_cores;

	for (int i = 0; core != ANY_CORE && CPU_COUNT(&cores) > 1; i++)
		CPU_CLR(core == LAST_CORE ? i : CPU_SETSIZE - 1 - i, &cores);
	CHECK(sched_setaffinity(0, sizeof(cores), &cores) == 0);
	if (name)
		prctl(PR_SET_NAME, name);
	set_priority(priority);
}

/* A thread that calls `step` for ever, after a pause of about `pause` milliseconds if set. */
struct helper {
	const char *name;
	void (*step)(void);
	double pause;
	int priority;
	enum core core;
};

_Noreturn static inline void *repeat(void *argument)
{
	const struct helper *helper = argument;

	become(helper->name, helper->priority, helper->core);
	for (;;) {
		if (helper->pause)
			sleep_for(about(helper->pause));
		helper->step();
	}
}

/* A timer stands in for the sound card. A callback may change `period`, in milliseconds. */
struct stream {
	const char *name;
	void (*callback)(void);
	double period;
	int priority;
	enum core core;
	enum {
		BY_READ,
		BY_POLL,
		BY_SLEEP
	} wait;
	void (*prepare)(void);
	bool buffered; /* its lateness is not itself a miss */
};

static inline struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

/* Returns how many periods have begun. */
static inline int64_t wait_for_device(const struct stream *stream, int timer, int64_t due)
{
	struct pollfd device = { timer, POLLIN, 0 };
	int64_t ticks;

	if (stream->wait == BY_SLEEP) {
		sleep_until(due);
		return 1 + (now() - due) / ms(stream->period);
	}
	do
		if (stream->wait == BY_POLL)
			poll(&device, 1, -1);
	while (read(timer, &ticks, sizeof(ticks)) < 0);
	return ticks;
}

/* A miss is a cycle that ends after the next was due. */
_Noreturn static inline void *play(void *argument)
{
	const struct stream *stream = argument;
	int timer = stream->wait == BY_SLEEP ? -1 : timerfd_create(CLOCK_MONOTONIC, 0);
	int64_t period = 0, due = 0;

	become(stream->name, stream->priority, stream->core);
	if (stream->prepare)
		stream->prepare();
	for (;; tally->cycles++) {
		if (period != ms(stream->period)) {
			period = ms(stream->period);
			due = now() + period;
			struct itimerspec times = { to_timespec(period), to_timespec(due) };

			CHECK(timer < 0 ||
			      !timerfd_settime(timer, TFD_TIMER_ABSTIME, &times, NULL));
		}
		int64_t ticks = wait_for_device(stream, timer, due);

		stream->callback();
		if (!stream->buffered && now() > due + period)
			tally->misses++;
		due += ticks * period;
	}
}

static inline void *lasting(const void *value, size_t size)
{
	void *copy = malloc(size);

	CHECK(copy != NULL);
	return memcpy(copy, value, size);
}

static inline pthread_t start(void *(*loop)(void *), void *description)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, loop, description) == 0);
	return thread;
}

#define START(type, loop, ...)                                                                     \
	start(loop, lasting(&(struct type){ .name = __VA_ARGS__ }, sizeof(struct type)))

/* Starts a thread. Its name comes first, or NULL to keep the program's. */
#define HELPER(...) START(helper, repeat, __VA_ARGS__)
#define STREAM(...) START(stream, play, __VA_ARGS__)

static inline void calibrate(void)
{
	int64_t best = INT64_MAX;

	for (int i = 0; i < 40; i++) {
		int64_t began = now();

		work(1);
		int64_t took = now() - began;

		best = took < best ? took : best;
	}
	steps_per_ms *= (double)ms(1) / best;
}

_Noreturn static inline void run(const struct scenario *scenarios, size_t count, int argc,
				 char **argv)
{
	CHECK(argc >= 3);
	stretch = strtol(argv[2], NULL, 10);
	arguments = argv + 3;
	alarm(LIFE_SECONDS * stretch);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
		     STDIN_FILENO, 0);
	CHECK(tally != MAP_FAILED);
	CHECK(sched_getaffinity(0, sizeof(all_cores), &all_cores) == 0);
	calibrate();
	find_scenario(scenarios, count, argv[1])->run();
	for (;;)
		pause();
}

#define MAIN(...)                                                                                  \
	int main(int argc, char **argv)                                                            \
	{                                                                                          \
		static const struct scenario scenarios[] = { __VA_ARGS__ };                        \
		run(scenarios, COUNT_OF(scenarios), argc, argv);                                   \
	}

#define SCENARIO(function)                                                                         \
	{                                                                                          \
#function, function                                                                \
	}

#endif
