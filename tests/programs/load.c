/* Many threads, many callbacks, many stacks, or a long time. */
#include "harness.h"

#define STACK_BITS 14
#define CALLS_PER_THREAD 100

/* UNITS applies EACH to the names unit_000 to unit_499. */
/* clang-format off */
#define TEN(each, p) each(p##0) each(p##1) each(p##2) each(p##3) each(p##4) \
	each(p##5) each(p##6) each(p##7) each(p##8) each(p##9)
#define HUNDRED(each, p) TEN(each, p##0) TEN(each, p##1) TEN(each, p##2) TEN(each, p##3) \
	TEN(each, p##4) TEN(each, p##5) TEN(each, p##6) TEN(each, p##7) TEN(each, p##8) \
	TEN(each, p##9)
#define UNITS(each) HUNDRED(each, unit_0) HUNDRED(each, unit_1) HUNDRED(each, unit_2) \
	HUNDRED(each, unit_3) HUNDRED(each, unit_4)
/* clang-format on */

#define DEFINE_UNIT(name)                                                                          \
	PROBED void name(void)                                                                     \
	{                                                                                          \
		KEEP(#name);                                                                       \
	}
#define LIST_UNIT(name) name,
#define CALL_UNIT(name) name();

UNITS(DEFINE_UNIT)

static long amount;
static pthread_barrier_t together;

PROBED void turn_left(unsigned path, int turns);
PROBED void turn_right(unsigned path, int turns);

/* Each bit of PATH chooses a function, so each path is another stack. */
static inline __attribute__((always_inline)) void walk(unsigned path, int turns)
{
	if (turns == 0)
		KEEP(getppid());
	else
		(path & 1 ? turn_left : turn_right)(path >> 1, turns - 1);
	BARRIER();
}

void turn_left(unsigned path, int turns)
{
	walk(path, turns);
}

void turn_right(unsigned path, int turns)
{
	walk(path, turns);
}

PROBED void process(unsigned path, int64_t nap_ns)
{
	walk(path, STACK_BITS);
	if (nap_ns)
		sleep_for(nap_ns);
	BARRIER();
}

/* All are alive from before the first call until after the last. */
static void *one_of_many(void *unused)
{
	pthread_barrier_wait(&together);
	for (int i = 0; i < CALLS_PER_THREAD; i++) {
		process(0, 0);
		sleep_for(10 * MS);
	}
	pthread_barrier_wait(&together);
	return unused;
}

static void threads(void)
{
	pthread_t all[1024];

	CHECK(amount <= (long)COUNT_OF(all) && pthread_barrier_init(&together, NULL, amount) == 0);
	for (long i = 0; i < amount; i++)
		all[i] = start_thread("voice", one_of_many, NULL);
	for (long i = 0; i < amount; i++)
		join_thread(all[i]);
}

static void callbacks(void)
{
	static void (*const units[])(void) = { UNITS(LIST_UNIT) };

	for (long round = 0; round < amount; round++)
		for (size_t i = 0; i < COUNT_OF(units); i++)
			units[i]();
}

/* Each of a hundred functions 500 times a second at most. */
PROBED void crowd(void)
{
	for (int round = 0; round < 50; round++) {
		HUNDRED(CALL_UNIT, unit_0)
		sleep_for(2 * MS);
	}
}

static void stack_burst(void)
{
	for (long path = 0; path < amount; path++)
		process(path, 0);
}

/* A thousand new stacks a second. */
static void stacks(void)
{
	for (long path = 0; path < amount; path++) {
		process(path, 0);
		sleep_for(MS);
	}
}

static void *brief(void *unused)
{
	process(0, 0);
	return unused;
}

/* About a second of all that could leak: stacks, threads, late calls and marks. */
static void soak(void)
{
	for (int i = 0; i < 500; i++) {
		process(i % 16, i % 10 ? 0 : 3 * MS);
		if (i % 10 == 0)
			join_thread(start_thread("brief", brief, NULL));
		unit_000();
		sleep_for(MS);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "threads", threads },		{ "callbacks", callbacks }, { "stacks", stacks },
		{ "stack-burst", stack_burst }, { "soak", soak },	    { "crowd", crowd },
	};

	CHECK(argc > 1);
	amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	return run_rounds(FIND_SCENARIO(scenarios, argv[1]));
}
