/*
 * Usage: stalls SHAPE EVENT [CALLS]
 * A real-time loop at 32 frames of 48 kHz. The callback enters frames of that SHAPE, and there
 * meets the EVENT, each time by a path that is new. It times the event, and counts its misses.
 */
#include "harness.h"

#include <alloca.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define PERIOD (32 * SECOND / 48000)
#define KB 1024
#define PATH_BITS 8
#define QUIET_CALLS 14 /* between two events, in which cbtrace can learn */
#define BURST 200
#define MOST_EVENTS 1024

static void (*shape)(void), (*event)(void);
static unsigned path;
static int64_t times[MOST_EVENTS];
static int events;
static sem_t *bell;

PROBED void leaf(void)
{
	int64_t start = now();

	event();
	times[events++ % MOST_EVENTS] = now() - start;
}

static void descend(unsigned turns);

PROBED void left(unsigned turns)
{
	descend(turns);
	BARRIER();
}

PROBED void right(unsigned turns)
{
	descend(turns);
	KEEP(0);
}

static void descend(unsigned turns)
{
	void (*volatile const ways[])(unsigned) = { left, right };

	if (turns == 1)
		leaf();
	else
		ways[turns & 1](turns >> 1);
	BARRIER();
}

static inline __attribute__((always_inline)) void take_new_path(void)
{
	descend(path++ % (1 << PATH_BITS) | 1 << PATH_BITS);
	BARRIER();
}

/* With two call sites, of which the second is first used long after the frame was first seen. */
PROBED void fixed(void)
{
	char buffer[400 * KB];

	KEEP(buffer);
	if (path < 10) {
		take_new_path();
		__asm__ volatile("# early");
	} else {
		take_new_path();
		__asm__ volatile("# late");
	}
}

PROBED void varying(void)
{
	KEEP(alloca(400 * KB - path % 7 * 5008));
	take_new_path();
}

PROBED void realigned(void)
{
	_Alignas(256) char buffer[256];

	KEEP(buffer);
	KEEP(alloca(400 * KB - path % 3 * 16));
	take_new_path();
}

PROBED void nested(void)
{
	char buffer[1024 * KB];

	KEEP(buffer);
	varying();
	BARRIER();
}

PROBED void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	char buffer[64];

	KEEP(buffer);
	if (depth)
		recurse(depth - 1);
	else
		take_new_path();
	BARRIER();
}

PROBED void deep(void)
{
	recurse(200);
	BARRIER();
}

PROBED void stack_up(int depth) /* NOLINT(misc-no-recursion) */
{
	char buffer[3 * KB];

	KEEP(buffer);
	if (depth)
		stack_up(depth - 1);
	else
		leaf();
	BARRIER();
}

/* Too many large frames for one event, and so always by the same path. */
PROBED void many(void)
{
	stack_up(50);
	BARRIER();
}

PROBED void burst(void)
{
	for (int i = 0; i < BURST; i++)
		take_new_path();
}

/* A small stack, far more often than a call's share for new ones would pay for. */
PROBED void repeated(void)
{
	for (int i = 0; i < BURST; i++)
		leaf();
	BARRIER();
}

/* Too large to look through within the limit, but not to copy. */
PROBED void medium(void)
{
	char buffer[48 * KB];

	memset(buffer, 1, sizeof(buffer));
	KEEP(buffer);
	take_new_path();
}

static void make_syscall(void)
{
	KEEP(getppid());
}

static void compute(void)
{
	spin(PERIOD * 80 / 100);
}

static void nap(void)
{
	sleep_for(PERIOD);
}

static void ring(void)
{
	sem_post(bell);
}

/* The shape is then entered by another process, which the callback waits for. */
static void start_waker(void)
{
	bell = mmap(NULL, 2 * sizeof(*bell), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		    0);
	CHECK(bell != MAP_FAILED && !sem_init(&bell[0], 1, 0) && !sem_init(&bell[1], 1, 0));
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!sem_wait(&bell[1])) {
		sleep_for(60 * MS);
		shape();
	}
	_exit(0);
}

PROBED void process(bool eventful)
{
	if (eventful && bell) {
		sem_post(&bell[1]);
		sem_wait(bell);
	} else if (eventful) {
		shape();
	}
	BARRIER();
}

/* As in a thread that has run for long: its stack is resident, and full of old return addresses. */
PROBED void litter(int depth) /* NOLINT(misc-no-recursion) */
{
	char buffer[400];

	KEEP(buffer);
	if (depth)
		litter(depth - 1);
	BARRIER();
}

static int compare(const void *one, const void *other)
{
	return (*(int64_t *)one > *(int64_t *)other) - (*(int64_t *)one < *(int64_t *)other);
}

static void run(int calls)
{
	int64_t due = now();
	int misses = 0;

	events = 0;
	for (int call = 1; call <= calls; call++) {
		sleep_until(due += PERIOD);
		process(event == compute || call % (QUIET_CALLS + 1) == 0);
		misses += now() > due + PERIOD;
		while (now() > due + PERIOD)
			due += PERIOD;
	}
	truth("events", events);
	truth("misses", misses);
	events = events < MOST_EVENTS ? events : MOST_EVENTS;
	qsort(times, events, sizeof(*times), compare);
	truth("median_ns", times[events / 2]);
	truth("worst_ns", times[events ? events - 1 : 0]);
}

int main(int argc, char **argv)
{
	static const struct scenario shapes[] = {
		{ "fixed", fixed }, { "varying", varying }, { "realigned", realigned },
		{ "nested", nested }, { "deep", deep }, { "many", many }, { "burst", burst },
		{ "repeated", repeated }, { "medium", medium },
	}, kinds[] = {
		{ "syscall", make_syscall }, { "compute", compute }, { "sleep", nap }, { "wake", ring },
	};

	CHECK(argc > 2);
	shape = FIND_SCENARIO(shapes, argv[1])->run;
	event = FIND_SCENARIO(kinds, argv[2])->run;
	litter(4000);
	if (event == ring)
		start_waker();
	pin_to_one_core();
	set_priority(80);
	for (wait_for_go();; done())
		run(argc > 3 ? (int)strtol(argv[3], NULL, 10) : 450);
}
