/* Callbacks whose counts and times are known. */
#include "harness.h"

#include <stdatomic.h>
#include <sys/eventfd.h>

#define PERIOD (20 * MS)
#define WORKERS 3

static void (*work)(void);

PROBED void process(void)
{
	work();
	BARRIER();
}

PROBED void never_called(void)
{
	BARRIER();
}

PROBED void dsp_voice(void)
{
	BARRIER();
}

PROBED void dsp_limiter(void)
{
	BARRIER();
}

PROBED void dsp_mix(void)
{
	dsp_voice();
	dsp_voice();
	BARRIER();
}

static void render(void)
{
	for (int i = 0; i < 3; i++)
		dsp_mix();
	dsp_limiter();
}

static void tree(void)
{
	work = render;
	for (int i = 0; i < 200; i++)
		process();
	for (int i = 0; i < 7; i++)
		dsp_voice();
}

static int64_t inner_ns;

static void compute_and_sleep(void)
{
	int64_t start = now();

	sleep_for(5 * MS);
	spin(2 * MS);
	sleep_for(5 * MS);
	inner_ns += now() - start;
}

static void sleepy(void)
{
	int64_t start, cpu_start;

	set_priority(50);
	work = compute_and_sleep;
	start = now();
	cpu_start = read_clock(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < 20; i++)
		process();
	truth("cpu_ns", read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_start);
	truth("outer_ns", now() - start);
	truth("inner_ns", inner_ns);
}

static void periodic(void)
{
	int64_t start = now();

	set_priority(50);
	work = dsp_limiter;
	for (int i = 1; i <= 60; i++) {
		nap_until(start + i * PERIOD);
		process();
	}
}

/* Each call is longer than the one before. */
static void ramp(void)
{
	static int calls;
	int64_t start = now();

	spin(MS + calls++ * (20 * US));
	truth("duration_ns", now() - start);
}

static void ramped(void)
{
	work = ramp;
	for (int i = 0; i < 150; i++) {
		process();
		sleep_for(MS);
	}
}

/* These end in a jump through the PLT, as optimised code so often does. */
PROBED void clear_buffer(char *buffer, size_t size)
{
	memset(buffer, 0, size);
}

PROBED int ask_parent(void)
{
	return getppid();
}

static void plt(void)
{
	char buffer[256];

	for (int i = 0; i < 100; i++) {
		clear_buffer(buffer, sizeof(buffer));
		KEEP(ask_parent());
		KEEP(getuid());
		sleep_for(2 * MS);
	}
}

static int event;
static atomic_int cycles_left;

PROBED void notify(void)
{
	CHECK(eventfd_write(event, 1) == 0);
}

/* It runs from the start, so that its period can be seen, but works only when asked. */
static void *audio_thread(void *unused)
{
	set_priority(50);
	for (int64_t due = now();; due += PERIOD / 2) {
		sleep_until(due);
		spin(200 * US);
		if (cycles_left > 0) {
			process();
			cycles_left--;
		}
	}
	return unused;
}

static void cycle(void)
{
	cycles_left = 100;
	do
		sleep_for(1100 * MS);
	while (cycles_left > 0);
}

static int jobs[WORKERS];

static void *worker(void *descriptor)
{
	eventfd_t job;

	set_priority(50);
	while (eventfd_read(*(int *)descriptor, &job) == 0)
		process();
	return NULL;
}

/* On one core, a worker is asleep again before the main thread can hand out the next job. */
static void workers(void)
{
	for (int i = 0; i < 40 * WORKERS; i++) {
		CHECK(eventfd_write(jobs[i % WORKERS], 1) == 0);
		sleep_for(100 * US * (1 + i * 7 % 11));
	}
}

static void start_workers(void)
{
	pin_to_one_core();
	for (int i = 0; i < WORKERS; i++) {
		jobs[i] = eventfd(0, 0);
		start_thread("worker", worker, &jobs[i]);
	}
	sleep_for(100 * MS);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "tree", tree },   { "sleepy", sleepy }, { "periodic", periodic }, { "plt", plt },
		{ "ramp", ramped }, { "cycle", cycle },	  { "workers", workers },
	};
	const struct scenario *scenario = FIND_SCENARIO(scenarios, argv[argc - 1]);

	event = eventfd(0, 0);
	work = notify;
	if (scenario->run == cycle)
		start_thread("audio", audio_thread, NULL);
	if (scenario->run == workers)
		start_workers();
	return run_rounds(scenario);
}
