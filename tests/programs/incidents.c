/*
 * A thread named audio calls process() every 20 ms, while the scenario named by the first argument
 * lets the kernel or another process hold it up. With "flush" after it, denormals are flushed.
 */
#include "harness.h"

#include <float.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#define PERIOD (20 * MS)
#define DELAY (100 * MS)
#define DEADLINE_POLICY 6
#define DENORMAL_BIT 0x2
#define FLUSH_BITS 0x8040

static bool flush;

PROBED void process(void (*work)(void))
{
	if (work)
		work();
	BARRIER();
}

/* Every tenth call does WORK. */
static void play(int calls, void (*work)(void))
{
	for (int i = 1; i <= calls; i++) {
		sleep_for(PERIOD);
		process(i % 10 == 5 ? work : NULL);
	}
}

/* By the thread's own CPU clock, which stands still while it is held back. */
static void compute(int64_t ns)
{
	for (int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ns;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		spin(100 * US);
}

/* The test does what the scenario lacks, and then lets the call go on. */
static void wait_for_test(void)
{
	say_and_wait("in call");
}

static void interrupted(void)
{
	play(10, wait_for_test);
}

static void work_a_little(void)
{
	compute(15 * MS);
}

static void limited(void)
{
	play(20, work_a_little);
}

static void over_runtime(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attributes = { sizeof(attributes), DEADLINE_POLICY, .runtime = 5 * MS, DELAY, DELAY };

	CHECK(syscall(SYS_sched_setattr, 0, &attributes, 0) == 0);
	play(5, work_a_little);
	set_priority(0);
}

static void spin_for_long(void)
{
	compute(1500 * MS);
}

static void over_rttime(void)
{
	struct rlimit limit = { 30000, 30000 };

	set_priority(10);
	play(3, NULL);
	CHECK(setrlimit(RLIMIT_RTTIME, &limit) == 0);
	play(5, spin_for_long);
}

static void *stay_busy(void *stop)
{
	set_priority(0);
	for (int64_t end = now() + 10 * SECOND; !*(volatile bool *)stop && now() < end;)
		;
	return NULL;
}

/* Short calls without a sleep between them, for longer than the kernel lets that go on. */
static void over_share(void)
{
	bool stop = false;
	pthread_t other;

	pin_to_one_core();
	other = start_thread("other", stay_busy, &stop);
	set_priority(10);
	for (int64_t end = now() + 2500 * MS; now() < end;)
		process(work_a_little);
	set_priority(0);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	join_thread(other);
}

static void demoted(void)
{
	set_priority(10);
	play(10, wait_for_test);
	play(20, NULL);
}

static int timers[400];
static int64_t timers_due;

static void await_timers(void)
{
	spin(timers_due + MS - now());
}

/* Each timer has many watchers to tell, so that all together make one long interrupt. */
static void timer_burst(void)
{
	pin_to_one_core();
	for (size_t i = 0; i < COUNT_OF(timers); i++)
		timers[i] = timerfd_create(CLOCK_MONOTONIC, 0);
	for (int watchers = 0; watchers < 200; watchers++) {
		int watcher = epoll_create1(0);

		for (size_t i = 0; i < COUNT_OF(timers); i++)
			CHECK(!epoll_ctl(watcher, EPOLL_CTL_ADD, timers[i],
					 &(struct epoll_event){ .events = EPOLLIN }));
	}
	timers_due = now() + 3 * DELAY;
	for (size_t i = 0; i < COUNT_OF(timers); i++) {
		struct itimerspec due = { .it_value = { timers_due / SECOND,
							timers_due % SECOND } };

		CHECK(!timerfd_settime(timers[i], TFD_TIMER_ABSTIME, &due, NULL));
	}
	process(await_timers);
	play(2, NULL);
}

static void *loop_and_leave(void *unused)
{
	for (int i = 0; i < 150; i++) {
		KEEP(getppid());
		sleep_for(PERIOD);
	}
	KEEP(getsid(0));
	return unused;
}

static void leaving(void)
{
	join_thread(start_thread("leaver", loop_and_leave, NULL));
}

static void decay(void)
{
	volatile float sample = FLT_MIN;

	sample /= 8;
	for (int64_t end = now() + DELAY; now() < end;)
		sample *= 1.001F, sample /= 1.001F;
}

static void denormals(void)
{
#ifdef __x86_64__
	__builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x3fU) | (flush ? FLUSH_BITS : 0));
#endif
	set_priority(10);
	play(20, decay);
#ifdef __x86_64__
	printf("flagged=%d\n", !!(__builtin_ia32_stmxcsr() & DENORMAL_BIT));
#endif
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "interrupted", interrupted }, { "limited", limited },
		{ "runtime", over_runtime },	{ "rttime", over_rttime },
		{ "share", over_share },	{ "demoted", demoted },
		{ "denormals", denormals },	{ "timers", timer_burst },
		{ "leaving", leaving },
	};

	flush = argc > 2;
	prctl(PR_SET_NAME, "audio");
	return run_rounds(FIND_SCENARIO(scenarios, argv[1]));
}
