/* Threads that no tidy loop describes: short, saturated, starved, or working for another. */
#include "harness.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define SHORT_THREADS 50
#define LONGEST_SPIN (20 * SECOND)

static sem_t jobs;
static int sink;

static void *write_once(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	CHECK(write(sink, "x", 1) == 1);
	sleep_for(MS);
	return unused;
}

static void run_short_lived(void)
{
	sink = open("/dev/null", O_WRONLY);
	wait_for_go();
	for (int i = 0; i < SHORT_THREADS; i++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, write_once, NULL) == 0);
		join_thread(thread);
	}
	truth("writes", SHORT_THREADS);
	done();
	exit(0);
}

PROBED void crunch(void)
{
	for (int i = 0; i < 1000000; i++)
		BARRIER();
}

static void *saturated(void *unused)
{
	for (int64_t end = now() + LONGEST_SPIN; now() < end;)
		crunch();
	return unused;
}

static void run_saturated(void)
{
	start_thread("encoder", saturated, NULL);
}

static void *hand_out(void *is_real_time)
{
	set_priority(is_real_time ? 20 : 0);
	for (int64_t next = now();; sem_post(&jobs))
		sleep_until(next += 10 * MS);
	return NULL;
}

static void *decode(void *unused)
{
	while (sem_wait(&jobs) == 0)
		spin(500 * US);
	return unused;
}

static void *blink(void *unused)
{
	for (int64_t next = now();;)
		sleep_until(next += 40 * MS);
	return unused;
}

static void run_woken(void)
{
	start_thread("audio", hand_out, "real-time");
	start_thread("decoder", decode, NULL);
	start_thread("cursor", blink, NULL);
}

/* As for a GPU, it sleeps through its work, and so looks like a timer. */
static void *encode_slowly(void *unused)
{
	while (sem_wait(&jobs) == 0)
		usleep(25000);
	return unused;
}

static void run_backlogged(void)
{
	start_thread("camera", hand_out, NULL);
	start_thread("encoder", encode_slowly, NULL);
}

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static int frames;

static void *queue_frames(void *unused)
{
	for (int64_t next = now();; pthread_cond_signal(&filled)) {
		sleep_until(next += 10 * MS);
		pthread_mutex_lock(&queue);
		frames++;
		pthread_mutex_unlock(&queue);
	}
	return unused;
}

static void *take_frames(void *work)
{
	for (;;) {
		pthread_mutex_lock(&queue);
		while (!frames)
			pthread_cond_wait(&filled, &queue);
		frames--;
		pthread_mutex_unlock(&queue);
		if (work && !strcmp(work, "sleeps"))
			usleep(25000);
		else if (work)
			spin(25 * MS);
	}
	return NULL;
}

static void *show_frames(void *unused)
{
	for (;; usleep(25000)) {
		pthread_mutex_lock(&queue);
		pthread_mutex_unlock(&queue);
	}
	return unused;
}

static void run_behind_condition(void)
{
	start_thread("camera", queue_frames, NULL);
	start_thread("encoder", take_frames, "sleeps");
}

static void run_computing_behind(void)
{
	start_thread("camera", queue_frames, NULL);
	start_thread("encoder", take_frames, "computes");
}

/* The meter is slower than the camera and takes its mutex, but is no consumer. */
static void run_metered(void)
{
	start_thread("camera", queue_frames, NULL);
	start_thread("encoder", take_frames, NULL);
	start_thread("meter", show_frames, NULL);
}

static void *play_meekly(void *unused)
{
	CHECK(setpriority(PRIO_PROCESS, gettid(), 10) == 0);
	for (int64_t next = now();; next = next < now() ? now() : next) {
		sleep_until(next += 5 * MS);
		for (int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 2 * MS;
		     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
			spin(100 * US);
	}
	return unused;
}

static void run_starved(void)
{
	pin_to_one_core();
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, 9);
		saturated(NULL);
		_exit(0);
	}
	start_thread("output", play_meekly, NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "short_lived", run_short_lived },
		{ "saturated", run_saturated },
		{ "woken", run_woken },
		{ "backlogged", run_backlogged },
		{ "behind_condition", run_behind_condition },
		{ "computing_behind", run_computing_behind },
		{ "metered", run_metered },
		{ "starved", run_starved },
	};

	sem_init(&jobs, 0, 0);
	FIND_SCENARIO(scenarios, argc > 1 ? argv[1] : NULL)->run();
	for (wait_for_go();;)
		done();
}
