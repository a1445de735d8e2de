/* Callbacks that another thread of their program holds up. */
#include <stdatomic.h>

#include "rig.h"

static pthread_mutex_t model = PTHREAD_MUTEX_INITIALIZER, samples;
static sem_t wanted;

static void with_model(double milliseconds)
{
	pthread_mutex_lock(&model);
	work(milliseconds);
	pthread_mutex_unlock(&model);
}

static void read_model(void)
{
	work(0.4);
	with_model(0.3);
}

static void open_editor(void)
{
	with_model(25);
}

static void draw_meters(void)
{
	with_model(0.02);
	work(1);
}

/* The thread that takes the lock most often is innocent. */
static void mutex(void)
{
	HELPER("editor", open_editor, .pause = 300, .core = FIRST_CORE);
	HELPER("meters", draw_meters, .pause = 33, .core = FIRST_CORE);
	STREAM(NULL, read_model, FRAMES(256), 70, LAST_CORE, BY_POLL);
}

static pthread_rwlock_t routing = PTHREAD_RWLOCK_INITIALIZER;

static void read_routing(void)
{
	pthread_rwlock_rdlock(&routing);
	work(0.5);
	pthread_rwlock_unlock(&routing);
}

static void reroute(void)
{
	pthread_rwlock_wrlock(&routing);
	work(15);
	pthread_rwlock_unlock(&routing);
}

static void rwlock(void)
{
	HELPER("editor", reroute, .pause = 300, .core = LAST_CORE);
	STREAM("audio", read_routing, FRAMES(256), 70, LAST_CORE);
}

static void load_sample(void)
{
	pthread_mutex_lock(&samples);
	sem_post(&wanted);
	work(25);
	pthread_mutex_unlock(&samples);
}

static void automate(void)
{
	sem_wait(&wanted);
	pthread_mutex_lock(&model);
	pthread_mutex_lock(&samples);
	pthread_mutex_unlock(&samples);
	pthread_mutex_unlock(&model);
}

/* The holder of our lock only waits for another. Both locks inherit priority. */
static void inheritance(void)
{
	pthread_mutexattr_t inheriting;

	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&model, &inheriting);
	pthread_mutex_init(&samples, &inheriting);
	HELPER("loader", load_sample, .pause = 300, .core = LAST_CORE);
	HELPER("automation", automate, .priority = 10, .core = LAST_CORE);
	STREAM("audio", read_model, 10, 80, LAST_CORE, BY_SLEEP);
}

/* As CPython's: a flag under a mutex, which is waited for in slices of 5 ms. */
static void interpret(double milliseconds)
{
	static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
	static volatile bool held;

	pthread_mutex_lock(&model);
	while (held) {
		struct timespec limit = to_timespec(read_clock(CLOCK_REALTIME) + ms(5));

		pthread_cond_timedwait(&released, &model, &limit);
	}
	held = true;
	pthread_mutex_unlock(&model);
	work(milliseconds);
	pthread_mutex_lock(&model);
	held = false;
	pthread_cond_signal(&released);
	pthread_mutex_unlock(&model);
}

static void scripted_callback(void)
{
	interpret(0.3);
}

static void run_script(void)
{
	interpret(40);
}

static void interpreter(void)
{
	HELPER("script", run_script, .pause = 300);
	STREAM("audio", scripted_callback, FRAMES(512));
}

static _Atomic int busy;

static void spin_while_busy(int spins_before_yielding)
{
	int64_t limit = now() + ms(40);

	for (int i = 0; busy && now() < limit; i++)
		if (i > spins_before_yielding)
			sched_yield();
}

static void swap_preset(void)
{
	busy = 1;
	work(20);
	busy = 0;
}

static void use_preset(void)
{
	spin_while_busy(INT32_MAX);
	work(0.6);
}

/* A lock of its own making, which never enters the kernel. */
static void spin_lock(void)
{
	HELPER("presets", swap_preset, .pause = 300, .core = FIRST_CORE);
	STREAM("audio", use_preset, FRAMES(256), 70, LAST_CORE);
}

static void load_preset(void)
{
	busy = 1;
	sleep_for(ms(20));
	busy = 0;
}

/* The spin is sampled in the clock, and the holder does no work. */
static void timed_spin(void)
{
	HELPER("presets", load_preset, .pause = 250, .core = FIRST_CORE);
	STREAM("audio", use_preset, FRAMES(256), 70, LAST_CORE);
}

static atomic_flag editing = ATOMIC_FLAG_INIT;

static void edit_under_flag(void)
{
	while (atomic_flag_test_and_set(&editing))
		sleep_for(ms(1));
	sleep_for(ms(20));
	atomic_flag_clear(&editing);
}

static void play_under_flag(void)
{
	while (atomic_flag_test_and_set(&editing))
		continue;
	atomic_flag_clear(&editing);
	work(0.6);
}

/* The holder outranks the stream, so that the spin ends on one core too. */
static void atomic_flag_lock(void)
{
	HELPER("editor", edit_under_flag, .pause = 300, .priority = 71, .core = LAST_CORE);
	STREAM("audio", play_under_flag, FRAMES(256), 70, LAST_CORE);
}

static void try_model(void)
{
	while (pthread_mutex_trylock(&model))
		usleep(ms(0.3) / US);
	pthread_mutex_unlock(&model);
	work(0.5);
}

/* A try-lock wakes nobody, and nobody wakes its sleeps. */
static void retried_lock(void)
{
	HELPER("editor", open_editor, .pause = 300, .core = FIRST_CORE);
	HELPER("meters", draw_meters, .pause = 33, .core = FIRST_CORE);
	STREAM("audio", try_model, FRAMES(256), 70, LAST_CORE);
}

static void lock_and_leave(void)
{
	pthread_mutex_lock(&model);
	for (;;)
		pause();
}

static void count_silence(void)
{
	if (pthread_mutex_trylock(&model))
		tally->misses++;
	else
		pthread_mutex_unlock(&model);
}

/* The stream stops before any trace, and a timer goes on. */
static void forgotten_lock(void)
{
	HELPER("session-load", lock_and_leave, .pause = 50);
	STREAM("audio", read_model, FRAMES(256), 70);
	STREAM("meters", count_silence, 20, .buffered = true);
}

static void render_share(void)
{
	sem_wait(&wanted);
	work(1);
	busy--;
}

static void render_and_join(void)
{
	busy++;
	sem_post(&wanted);
	work(1);
	spin_while_busy(4096);
}

static void spin_join(void)
{
	HELPER("render-worker", render_share, .core = LAST_CORE);
	STREAM("audio", render_and_join, FRAMES(256), 70, FIRST_CORE);
}

static pthread_t audio;

static void wait_for_collector(int number)
{
	(void)number;
	sem_wait(&wanted); /* NOLINT(bugprone-signal-handler,cert-sig30-c): as collectors do */
}

static void collect(void)
{
	pthread_kill(audio, SIGPWR);
	work(25);
	sem_post(&wanted);
}

/* A garbage collector parks the other threads in a signal handler. */
static void collector(void)
{
	signal(SIGPWR, wait_for_collector);
	audio = STREAM("audio", read_model, FRAMES(256), 70, LAST_CORE, BY_POLL);
	HELPER("collector", collect, .pause = 300, .core = FIRST_CORE);
}

static void run_command(void)
{
	if (fork() == 0)
		_exit(0);
}

static void delay(void)
{
	static float line[1 << 16];
	static size_t place;

	line[place++ * 1024 % COUNT_OF(line)] += 1;
	KEEP(line);
	work(0.3);
}

/* Copying a large program's page tables holds up every thread that writes to its memory. */
static void forking(void)
{
	size_t size = 1UL << 30;
	void *library = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(library != MAP_FAILED);
	madvise(library, size, MADV_NOHUGEPAGE);
	CHECK(madvise(library, size, MADV_POPULATE_WRITE) == 0);
	signal(SIGCHLD, SIG_IGN);
	HELPER("menu", run_command, .pause = 250, .core = FIRST_CORE);
	STREAM("audio", delay, FRAMES(128), 70, LAST_CORE);
}

MAIN(SCENARIO(mutex), SCENARIO(rwlock), SCENARIO(inheritance), SCENARIO(interpreter),
     SCENARIO(spin_lock), SCENARIO(atomic_flag_lock), SCENARIO(spin_join), SCENARIO(collector),
     SCENARIO(forking), SCENARIO(timed_spin), SCENARIO(retried_lock), SCENARIO(forgotten_lock))
