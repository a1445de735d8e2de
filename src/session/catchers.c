#include "session/catchers.h"

#include "base/atomic.h"
#include "base/clock.h"
#include "base/thread.h"
#include "kernel/holds.h"
#include "process/seize.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIFELINE_FD STDIN_FILENO
#define BELLS_FD STDOUT_FILENO
#define SHORTEST_PAUSE_NS (MILLISECOND / 10)
#define LONGEST_PAUSE_NS (20 * MILLISECOND)

/* What the catchers have in common. */
struct crew {
	struct holds *holds;
	struct seizure seizures[MAX_HOLDS]; /* by slot; each is its catcher's alone */
	pthread_barrier_t ready;
	bool ending;
};

struct catcher {
	struct crew *crew;
	pthread_t thread;
	uint32_t tid;
	int cpu;
};

static bool is_released(const struct crew *crew, const struct hold *hold)
{
	return LOAD(hold->released) || LOAD(crew->ending);
}

static bool has_unreleased_thread(const struct crew *crew, uint32_t pid)
{
	for (const struct hold *hold = crew->holds->slots; hold < crew->holds->slots + MAX_HOLDS;
	     hold++)
		if (LOAD(hold->pid) == pid && !is_released(crew, hold))
			return true;
	return false;
}

static void seize_new_threads(const struct catcher *catcher)
{
	struct holds *holds = catcher->crew->holds;

	for (size_t slot = 0; slot < MAX_HOLDS; slot++) {
		struct hold *hold = &holds->slots[slot];
		struct rings *rings;
		uint32_t pid;

		if (!LOAD(hold->pid) ||
		    !__sync_bool_compare_and_swap(&hold->catcher, 0, catcher->tid))
			continue;
		/* Another catcher may have emptied it meanwhile. */
		pid = LOAD(hold->pid);
		if (!pid) {
			STORE(hold->catcher, 0);
			continue;
		}
		catcher->crew->seizures[slot] = seizure_begin((pid_t)pid, (pid_t)hold->tid);
		rings = &holds->rings[hold->global_tid % MAX_HOLDS];
		if (LOAD(rings->global_tid) == hold->global_tid)
			STORE(rings->left, 0);
	}
}

/* False if it is still held. */
static bool look_after(struct crew *crew, struct hold *hold, struct seizure *seizure)
{
	seizure_update(seizure);
	if (!is_released(crew, hold) ||
	    (seizure_needs_sigcont(seizure) && has_unreleased_thread(crew, hold->pid)) ||
	    !seizure_end(seizure))
		return false;
	if (seizure_needs_sigcont(seizure))
		STORE(crew->holds->seen, true);
	STORE(hold->released, 0);
	STORE(hold->pid, 0);
	STORE(hold->catcher, 0);
	return true;
}

/* Returns when the latest of those that it still holds was seized, or 0 if there is none. */
static uint64_t look_after_all(const struct catcher *catcher)
{
	struct crew *crew = catcher->crew;
	uint64_t latest = 0;

	for (size_t slot = 0; slot < MAX_HOLDS; slot++) {
		struct hold *hold = &crew->holds->slots[slot];
		struct seizure *seizure = &crew->seizures[slot];

		if (LOAD(hold->catcher) == catcher->tid && !look_after(crew, hold, seizure) &&
		    seizure->since > latest)
			latest = seizure->since;
	}
	return latest;
}

/* Nothing tells one thread that its tracee has stopped, so it looks, ever less often. */
static struct timespec pause_after(uint64_t seized_at)
{
	uint64_t pause = SHORTEST_PAUSE_NS + (now_ns() - seized_at) / 2;

	return (struct timespec){ .tv_nsec = pause < LONGEST_PAUSE_NS ? (long)pause
								      : (long)LONGEST_PAUSE_NS };
}

/* Returns its bell. Without that or the priority it comes too late, but still ends the stops. */
static int take_post(const struct catcher *catcher)
{
	const struct sched_param highest = { sched_get_priority_max(SCHED_FIFO) };
	int bell = kernel_open_bell(BELLS_FD, catcher->cpu);
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(catcher->cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setscheduler(0, SCHED_FIFO, &highest);
	return bell;
}

static void *run_catcher(void *argument)
{
	struct catcher *catcher = argument;
	struct pollfd bell = { .fd = take_post(catcher), .events = POLLIN };
	sigset_t while_waiting;

	sigfillset(&while_waiting);
	sigdelset(&while_waiting, CATCHER_SIGNAL);
	catcher->tid = gettid();
	pthread_barrier_wait(&catcher->crew->ready);
	for (;;) {
		bool ending = LOAD(catcher->crew->ending);
		struct timespec pause;
		uint64_t latest;

		seize_new_threads(catcher);
		latest = look_after_all(catcher);
		if (ending && !latest)
			return NULL;
		pause = pause_after(latest);
		ppoll(&bell, 1, latest ? &pause : NULL, &while_waiting);
	}
}

static void wake_up(int signal)
{
	(void)signal;
}

static void leave_parent(int bells_fd, int lifeline)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(CATCHER_SIGNAL, wake_up);
	setsid();
	prctl(PR_SET_NAME, CATCHER_NAME);
	bells_fd = dup(bells_fd);
	dup2(lifeline, LIFELINE_FD);
	dup2(bells_fd, BELLS_FD);
	syscall(SYS_close_range, BELLS_FD + 1, ~0U, 0);
}

void catchers_turn_off(struct holds *holds)
{
	STORE(holds->on, false);
	while (LOAD(holds->starting))
		usleep(100);
}

static void release_all(struct crew *crew, const struct catcher *catchers, int count)
{
	const struct timespec deadline = { .tv_sec = time(NULL) + SEIZURE_PATIENCE_SECONDS + 2 };

	catchers_turn_off(crew->holds);
	STORE(crew->ending, true);
	for (int i = 0; i < count; i++)
		pthread_kill(catchers[i].thread, CATCHER_SIGNAL);
	for (int i = 0; i < count; i++)
		pthread_timedjoin_np(catchers[i].thread, NULL, &deadline);
}

_Noreturn void catchers_run(struct holds *holds, int bells_fd, int lifeline)
{
	int count = (int)sysconf(_SC_NPROCESSORS_CONF);
	struct catcher *catchers = calloc(count, sizeof(*catchers));
	struct crew *crew = calloc(1, sizeof(*crew));
	char byte = 0;

	leave_parent(bells_fd, lifeline);
	if (!catchers || !crew || pthread_barrier_init(&crew->ready, NULL, count + 1))
		_exit(1);
	crew->holds = holds;
	for (int cpu = 0; cpu < count; cpu++) {
		catchers[cpu] = (struct catcher){ crew, .cpu = cpu };
		if (pthread_create(&catchers[cpu].thread, NULL, run_catcher, &catchers[cpu]))
			_exit(1);
	}
	pthread_barrier_wait(&crew->ready);
	if (write(LIFELINE_FD, &byte, 1) == 1)
		(void)!read(LIFELINE_FD, &byte, 1);
	release_all(crew, catchers, count);
	_exit(0);
}
