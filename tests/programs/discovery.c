/* Threads with and without a wait pattern, to tell apart. They run until the input ends. */
#include "harness.h"

#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/timerfd.h>

static _Atomic int64_t period = 10 * MS;
static atomic_bool stopping;
static atomic_int cycles;
static sem_t jobs;

static int start_timer(int64_t ns)
{
	struct itimerspec times = { { 0, ns }, { 0, ns } };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	CHECK(timerfd_settime(timer, 0, &times, NULL) == 0);
	return timer;
}

PROBED void process(bool naps)
{
	spin(100 * US);
	if (naps)
		usleep(2000);
	cycles++;
}

static void *audio(void *naps)
{
	set_priority(20);
	for (int64_t next = now(); !stopping;) {
		sleep_until(next += period);
		process(naps != NULL);
	}
	return NULL;
}

/* As an ALSA loop does, it polls once more to learn that nothing is left. */
static void *polling_audio(void *unused)
{
	struct pollfd timer = { .fd = start_timer(period), .events = POLLIN };
	uint64_t ticks;

	set_priority(20);
	for (int i = 0;; i++) {
		KEEP(i);
		if (poll(&timer, 1, i % 2 ? 0 : -1) == 1)
			CHECK(read(timer.fd, &ticks, sizeof(ticks)) > 0);
	}
	return unused;
}

static void *meter(void *unused)
{
	for (int64_t next = now();;)
		sleep_until(next += 40 * MS);
	return unused;
}

static void *worker(void *unused)
{
	set_priority(10);
	while (sem_wait(&jobs) == 0)
		spin(50 * US);
	return unused;
}

/* Hands out jobs at intervals that are spread over two octaves and more. */
static void *dispatcher(void *unused)
{
	for (uint32_t random = 1;; sem_post(&jobs)) {
		random = random * 1664525 + 1013904223;
		sleep_for((200 * US << (random >> 16) % 7) + (random >> 8) % (100 * US));
	}
	return unused;
}

static void run_steady(void)
{
	start_thread("meter", meter, NULL);
	start_thread("audio", audio, NULL);
}

static void run_napping(void)
{
	start_thread("audio", audio, "naps");
}

static void run_polling(void)
{
	start_thread("audio", polling_audio, NULL);
}

static void run_irregular(void)
{
	sem_init(&jobs, 0, 0);
	start_thread("dispatcher", dispatcher, NULL);
}

static void run_pool(void)
{
	run_irregular();
	start_thread("audio", audio, NULL);
	for (int i = 0; i < 3; i++)
		start_thread("dsp", worker, NULL);
}

static void run_idle(void)
{
}

/* Each go starts another stream, and a second go stops it. */
static void run_restarts(void)
{
	for (wait_for_go();; done()) {
		pthread_t thread = start_thread("audio", audio, NULL);

		done();
		stopping = true;
		join_thread(thread);
		stopping = false;
		truth("cycles", cycles);
	}
}

static void run_later(void)
{
	start_thread("meter", meter, NULL);
	run_restarts();
}

static void run_resized(void)
{
	start_thread("audio", audio, NULL);
	wait_for_go();
	period = 20 * MS;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "steady", run_steady },     { "napping", run_napping },
		{ "polling", run_polling },   { "irregular", run_irregular },
		{ "pool", run_pool },	      { "idle", run_idle },
		{ "restarts", run_restarts }, { "later", run_later },
		{ "resized", run_resized },
	};

	FIND_SCENARIO(scenarios, argc > 1 ? argv[1] : NULL)->run();
	for (wait_for_go();;)
		done();
}
