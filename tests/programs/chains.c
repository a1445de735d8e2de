/*
 * A periodic real-time callback that three times waits for other threads, in the way that the
 * second argument names. Each helper acts once for each miss, on the same grid of time slots.
 * The first argument stretches all times, for an emulator.
 */
#include "harness.h"

#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* in the table of chains */

#define PERIOD (25 * MS * stretch)
#define DELAY (60 * MS * stretch)
#define SLICE (7 * MS * stretch)
#define MISSES 3
#define SLOTS_PER_MISS 8
#define HELPERS 3
#define BIG_BYTES ((size_t)2 << 30)
#define MOST_POLLED 500000

struct helper {
	const char *name;
	int priority;
	void (*act)(int64_t due);
	bool is_process;
};

struct chain {
	const char *name;
	void (*in_call)(void);
	struct helper helpers[HELPERS];
	void (*before_call)(void);
	void (*set_up)(void);
};

/* Shared with the helpers that are processes. */
static struct shared {
	sem_t started, work, finished;
	atomic_llong first_due;
} * shared;

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, outer, inner;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static bool interpreter_is_taken;
static int sockets[2];
static char *memory;
static int64_t stretch;

PROBED void crunch(int64_t ns)
{
	for (int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ns;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		spin(MS / 2);
	BARRIER();
}

PROBED void doze(int64_t until)
{
	sleep_until(until);
	BARRIER();
}

static void pass_through(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
}

PROBED void take_plain(void)
{
	pass_through(&plain);
	BARRIER();
}

PROBED void take_outer(void)
{
	pass_through(&outer);
	BARRIER();
}

PROBED void ask_worker(void)
{
	sem_post(&shared->work);
	KEEP(sem_wait(&shared->finished));
}

PROBED void ask_server(void)
{
	char byte = 0;

	CHECK(write(sockets[0], &byte, 1) == 1 && read(sockets[0], &byte, 1) == 1);
}

PROBED void take_interpreter(void)
{
	pthread_mutex_lock(&plain);
	while (interpreter_is_taken) {
		int64_t at = read_clock(CLOCK_REALTIME) + SLICE;

		pthread_cond_timedwait(&released, &plain,
				       &(struct timespec){ at / SECOND, at % SECOND });
	}
	KEEP(pthread_mutex_unlock(&plain));
}

PROBED void run_script(int64_t due)
{
	sleep_until(due - 2 * PERIOD);
	pthread_mutex_lock(&plain);
	interpreter_is_taken = true;
	pthread_mutex_unlock(&plain);
	doze(due + DELAY);
	pthread_mutex_lock(&plain);
	interpreter_is_taken = false;
	pthread_cond_signal(&released);
	KEEP(pthread_mutex_unlock(&plain));
}

PROBED void hold_inner(int64_t due)
{
	sleep_until(due - 2 * PERIOD);
	pthread_mutex_lock(&inner);
	sleep_until(due);
	crunch(DELAY);
	KEEP(pthread_mutex_unlock(&inner));
}

PROBED void hold_outer(int64_t due)
{
	sleep_until(due - PERIOD / 2);
	pthread_mutex_lock(&outer);
	pass_through(&inner);
	KEEP(pthread_mutex_unlock(&outer));
}

PROBED void hold_asleep(int64_t due)
{
	sleep_until(due - 2 * PERIOD);
	pthread_mutex_lock(&plain);
	doze(due + DELAY);
	KEEP(pthread_mutex_unlock(&plain));
}

PROBED void hold_briefly(int64_t due)
{
	sleep_until(due - 2 * PERIOD);
	pthread_mutex_lock(&plain);
	sleep_until(due);
	KEEP(pthread_mutex_unlock(&plain));
}

PROBED void hog_core(int64_t due)
{
	sleep_until(due - PERIOD / 4);
	spin(due + DELAY - now());
	BARRIER();
}

static void work(void (*task)(void))
{
	sem_wait(&shared->work);
	if (task)
		task();
	sem_post(&shared->finished);
}

static void crunch_long(void)
{
	crunch(DELAY);
}

PROBED void work_hard(int64_t due)
{
	work(crunch_long);
	KEEP(due);
}

PROBED void work_little(int64_t due)
{
	work(NULL);
	KEEP(due);
}

PROBED void work_under_lock(int64_t due)
{
	work(take_plain);
	KEEP(due);
}

PROBED void serve(int64_t due)
{
	char byte;

	CHECK(read(sockets[1], &byte, 1) == 1);
	crunch(DELAY);
	CHECK(write(sockets[1], &byte, 1) == 1);
	KEEP(due);
}

PROBED void relay(int64_t due)
{
	work(ask_server);
	KEEP(due);
}

/* The kernel holds the address space's lock while it copies the page tables. */
PROBED void spawn_scanner(int64_t due)
{
	pid_t child;

	sleep_until(due - MS);
	child = fork();
	if (!child)
		_exit(0);
	CHECK(waitpid(child, NULL, 0) == child);
}

PROBED void touch_page(void)
{
	static size_t touched;

	memory[++touched * 4096] = 2;
}

static void fill_memory(void)
{
	memory = mmap(NULL, BIG_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(memory != MAP_FAILED);
	madvise(memory, BIG_BYTES, MADV_NOHUGEPAGE);
	/* Reading maps the zero page, which makes page tables and needs no memory. */
	memory[0] = 1;
	CHECK(!madvise(memory, BIG_BYTES, MADV_POPULATE_READ));
}

/* One pass over the descriptors has no point at which the kernel gives way by itself. */
PROBED void poll_many(int64_t due)
{
	struct rlimit limit;
	struct pollfd *all;

	CHECK(!getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max < MOST_POLLED ? limit.rlim_max : MOST_POLLED;
	all = calloc(limit.rlim_cur, sizeof(*all));
	CHECK(all && !setrlimit(RLIMIT_NOFILE, &limit));
	for (size_t i = 0; i < limit.rlim_cur; i++)
		all[i] = (struct pollfd){ sockets[0], POLLIN, 0 };
	sleep_until(due - PERIOD / 2);
	while (now() < due + 4 * PERIOD)
		poll(all, limit.rlim_cur, 0);
	free(all);
}

static const struct chain chains[] = {
	{ "inheritance", take_outer, { { "mid", 10, hold_outer }, { "low", 5, hold_inner } } },
	{ "timed-slices", take_interpreter, { { "script", 10, run_script } } },
	{ "worker-lock",
	  ask_worker,
	  { { "worker", 0, work_under_lock }, { "loader", 10, hold_asleep } } },
	{ "rt-worker-lock",
	  ask_worker,
	  { { "worker", 40, work_under_lock }, { "loader", 10, hold_asleep } } },
	{ "rt-worker", ask_worker, { { "worker", 40, work_hard } } },
	{ "starved-worker", ask_worker, { { "worker", 0, work_little }, { "hog", 20, hog_core } } },
	{ "preempted-holder",
	  take_plain,
	  { { "loader", 10, hold_briefly }, { "hog", 20, hog_core, true } } },
	{ "fork", touch_page, { { "scanner", 10, spawn_scanner } }, NULL, fill_memory },
	{ "kernel", NULL, { { "poller", 10, poll_many, true } } },
	{ "server", ask_server, { { "server", 10, serve, true } } },
	{ "passed-on",
	  NULL,
	  { { "relay", 40, relay, true }, { "upstream", 30, serve, true } },
	  ask_worker },
};

static const struct chain *chain;

PROBED void process(bool inject)
{
	spin(300 * US);
	if (inject && chain->in_call)
		chain->in_call();
	BARRIER();
}

static void *run_helper(void *argument)
{
	const struct helper *helper = argument;

	prctl(PR_SET_NAME, helper->name);
	set_priority(helper->priority);
	sem_wait(&shared->started);
	for (int miss = 1; miss <= MISSES; miss++)
		helper->act(shared->first_due + PERIOD * miss * SLOTS_PER_MISS);
	pause();
	return NULL;
}

static void start_helper(const struct helper *helper)
{
	if (!helper->is_process) {
		start_thread(helper->name, run_helper, (void *)helper);
	} else if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		run_helper((void *)helper);
	}
}

static void *run_audio(void *unused)
{
	set_priority(50);
	for (int64_t slot = 1; slot < (MISSES + 1) * SLOTS_PER_MISS;
	     slot = (now() - shared->first_due) / PERIOD + 1) {
		bool inject = slot % SLOTS_PER_MISS == 0;

		sleep_until(shared->first_due + slot * PERIOD);
		if (inject && chain->before_call)
			chain->before_call();
		process(inject);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t inheriting;

	stretch = strtol(argv[1], NULL, 10);
	for (size_t i = 0; i < COUNT_OF(chains); i++)
		if (strcmp(chains[i].name, argv[argc - 1]) == 0)
			chain = &chains[i];
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	CHECK(chain && shared != MAP_FAILED && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	sem_init(&shared->started, true, 0);
	sem_init(&shared->work, true, 0);
	sem_init(&shared->finished, true, 0);
	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&outer, &inheriting);
	pthread_mutex_init(&inner, &inheriting);
	if (chain->set_up)
		chain->set_up();
	pin_to_one_core();
	for (const struct helper *helper = chain->helpers; helper->name; helper++)
		start_helper(helper);

	wait_for_go();
	shared->first_due = now();
	for (int i = 0; i < HELPERS; i++)
		sem_post(&shared->started);
	join_thread(start_thread("audio", run_audio, NULL));
	done();
	return 0;
}
