/* The ways in which a loop can keep time. Each calls process(). */
#include "harness.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#define PERIOD (20 * MS)
#define TICKS 30
#define TOO_LONG (PERIOD * 3 / 2)
#define STALL (400 * MS)
#define POOL 3

static const struct itimerspec every_period = { { 0, PERIOD }, { 0, PERIOD } };

PROBED void process(int64_t ns)
{
	/* A sleep takes its time whatever else the machine does. */
	if (ns)
		usleep(ns / US);
	BARRIER();
}

static void overload_timerfd(void)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t ticks;

	CHECK(timerfd_settime(timer, 0, &every_period, NULL) == 0);
	for (int i = 0; i < TICKS; i++) {
		CHECK(read(timer, &ticks, sizeof(ticks)) > 0);
		process(TOO_LONG);
	}
}

static void overload_signal(int number)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, number);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int i = 0; i < TICKS; i++) {
		sigwaitinfo(&signals, NULL);
		process(TOO_LONG);
	}
}

static void start_posix_timer(int number, const struct itimerspec *times)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
	timer_t timer;

	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	CHECK(timer_settime(timer, 0, times, NULL) == 0);
}

static void overload_posix_timer(void)
{
	start_posix_timer(SIGUSR1, &every_period);
	start_posix_timer(SIGUSR2, &(struct itimerspec){ { 60, 0 }, { 60, 0 } });
	overload_signal(SIGUSR1);
}

static void overload_alarm(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, PERIOD / US }, { 0, PERIOD / US } }, NULL);
	overload_signal(SIGALRM);
}

static void overload_sleeps(void)
{
	int64_t due = now();

	for (int i = 0; i < TICKS; i++) {
		sleep_until(due += PERIOD);
		process(TOO_LONG);
	}
}

static void overload_timeouts(void)
{
	int64_t due = read_clock(CLOCK_REALTIME);
	sem_t never;

	sem_init(&never, 0, 0);
	for (int i = 0; i < TICKS; i++) {
		due += PERIOD;
		sem_timedwait(&never, &(struct timespec){ due / SECOND, due % SECOND });
		process(TOO_LONG);
	}
}

/* From call FIRST_SLOW on it misses every other tick, so its steps are equal but twice as long. */
static void skip_ticks(int first_slow)
{
	int64_t due = now();

	for (int i = 0; i < first_slow + TICKS; i++) {
		while (due < now())
			due += PERIOD;
		sleep_until(due);
		process(i < first_slow ? 0 : PERIOD * 5 / 4);
	}
}

static void begin_to_skip(void)
{
	skip_ticks(15);
}

static void always_skip(void)
{
	skip_ticks(0);
}

static void change_size(void)
{
	int64_t due = now();

	for (int i = 0; i < TICKS; i++) {
		int64_t period = i < 20 ? PERIOD : 5 * PERIOD;

		sleep_until(due += period);
		process(period * 3 / 10);
	}
}

static void run_batches(void (*wait)(int64_t), int64_t each)
{
	int64_t due = now();

	for (int i = 0; i < TICKS; i++) {
		wait(due += 2 * PERIOD);
		for (int call = 0; call < 8; call++)
			process(each);
	}
}

static void batches(void)
{
	run_batches(nap_until, MS);
}

static void overload_batches(void)
{
	run_batches(sleep_until, 6 * MS);
}

/* It wakes for 480 frames, and calls for 512 or so. */
static void adapt(void (*wait)(int64_t))
{
	int64_t due = now();

	for (int i = 1; i <= 2 * TICKS; i++) {
		wait(due += PERIOD);
		if (i % 8)
			process(0);
	}
}

static void adapt_timer(void)
{
	adapt(sleep_until);
}

static void adapt_events(void)
{
	adapt(nap_until);
}

static sem_t turns[POOL];
static int64_t pool_due;

static void *take_turns(void *own)
{
	sem_t *turn = own;

	for (int round = 0; round < 20; round++) {
		sem_wait(turn);
		nap_until(pool_due += PERIOD + (round == 16 && turn == turns ? STALL : 0));
		process(0);
		sem_post(&turns[(turn - turns + 1) % POOL]);
	}
	return NULL;
}

static void stall_pool(void)
{
	pthread_t threads[POOL];

	pool_due = now();
	for (int i = 0; i < POOL; i++)
		sem_init(&turns[i], 0, !i);
	for (int i = 0; i < POOL; i++)
		threads[i] = start_thread("pool", take_turns, &turns[i]);
	for (int i = 0; i < POOL; i++)
		join_thread(threads[i]);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "timerfd", overload_timerfd },
		{ "posix-timer", overload_posix_timer },
		{ "alarm", overload_alarm },
		{ "sleeps", overload_sleeps },
		{ "timeouts", overload_timeouts },
		{ "begin-to-skip", begin_to_skip },
		{ "always-skip", always_skip },
		{ "change", change_size },
		{ "batches", batches },
		{ "long-batches", overload_batches },
		{ "adapt-timer", adapt_timer },
		{ "adapt-events", adapt_events },
		{ "pool", stall_pool },
	};

	FIND_SCENARIO(scenarios, argc > 1 ? argv[1] : NULL)->run();
	return 0;
}
