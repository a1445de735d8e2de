/*
 * Usage: workload MODE [WIDTH]
 * For each line of input, repeats one operation in short bursts for a tenth of a second, pinned
 * and under SCHED_FIFO, and prints the median cost of one and how many it has made so far.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BURST 1000
#define MOST_BURSTS 4096
#define ROUND_NS 100000000
#define MOST_THREADS 250
#define CALLS_PER_TURN 100
#define FRAMES 20
#define PAGE 4096

#define TRACEABLE __attribute__((noinline, used))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")
/* Begins with a push, as nearly every real function does. */
#define EMPTY(name)                                                                                \
	TRACEABLE static void name(void)                                                           \
	{                                                                                          \
		__asm__ volatile("" : : "r"(__builtin_frame_address(0)));                          \
	}
#define TEN(each, stem)                                                                            \
	each(stem##0) each(stem##1) each(stem##2) each(stem##3) each(stem##4) each(stem##5)        \
		each(stem##6) each(stem##7) each(stem##8) each(stem##9)
#define FIFTY(each, stem)                                                                          \
	TEN(each, stem##0)                                                                         \
	TEN(each, stem##1) TEN(each, stem##2) TEN(each, stem##3) TEN(each, stem##4)
#define CALL_UNLESS_DONE(name)                                                                     \
	name();                                                                                    \
	if (!--left)                                                                               \
		return;

static unsigned width = 1;
static uint64_t operations, threads_ns;
static int bell;
static sem_t turns[MOST_THREADS], turn_over;
static char *page;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void check(int failed, const char *what)
{
	if (failed) {
		perror(what);
		exit(1);
	}
}

static void take_priority(int priority)
{
	check(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }), "SCHED_FIFO");
}

EMPTY(empty)
FIFTY(EMPTY, many_a)
FIFTY(EMPTY, many_b)
FIFTY(EMPTY, many_c)
FIFTY(EMPTY, many_d)

/* Each bit of PATH chooses one of two call sites, so each path is another stack. */
TRACEABLE static void descend(unsigned frames, unsigned path)
{
	if (frames == 1) {
		syscall(SYS_getppid);
		STAY();
	} else if (path & 1) {
		descend(frames - 1, path / 2);
		__asm__ volatile("# odd");
	} else {
		descend(frames - 1, path / 2);
		__asm__ volatile("# even");
	}
}

TRACEABLE static void audited(unsigned path)
{
	descend(FRAMES, path);
	__asm__ volatile("" : : "r"(path));
}

TRACEABLE static void allocating(unsigned path)
{
	void *volatile block = malloc(16);

	free(block);
	__asm__ volatile("" : : "r"(path));
}

TRACEABLE static void faulting(unsigned path)
{
	*(volatile char *)page = 1;
	__asm__ volatile("" : : "r"(path), "r"(__builtin_frame_address(0)));
}

static void call_empty(unsigned count)
{
	while (count--)
		empty();
}

static void call_audited(unsigned count)
{
	while (count--)
		audited(count % width);
}

static void call_allocating(unsigned count)
{
	while (count--)
		allocating(count);
}

static void call_faulting(unsigned count)
{
	while (count--) {
		madvise(page, PAGE, MADV_DONTNEED);
		faulting(count);
	}
}

/* NOLINTNEXTLINE(readability-function-*): fifty call sites are the point */
TRACEABLE static void call_first(unsigned left)
{
	FIFTY(CALL_UNLESS_DONE, many_a)
	STAY();
}

static void call_many(unsigned count)
{
	for (; count; count -= width)
		call_first(width);
}

static void make_syscalls(unsigned count)
{
	while (count--)
		syscall(SYS_getppid);
}

/* It outranks the ringer on their one core, so each ring is a wake-up and two switches. */
static void *answer(void *unused)
{
	eventfd_t rings;

	pthread_setname_np(pthread_self(), "audio");
	take_priority(3);
	while (!eventfd_read(bell, &rings))
		empty();
	return unused;
}

static void ring(unsigned count)
{
	while (count--)
		eventfd_write(bell, 1);
}

static void *take_turns(void *turn)
{
	while (!sem_wait(turn)) {
		uint64_t start = now();

		call_empty(CALLS_PER_TURN);
		threads_ns += now() - start;
		sem_post(&turn_over);
	}
	return NULL;
}

/* Only the calls are timed, not the hand-overs. */
static void call_on_threads(unsigned count)
{
	static unsigned next;

	for (; count; count -= CALLS_PER_TURN) {
		sem_post(&turns[next++ % width]);
		sem_wait(&turn_over);
	}
}

static int compare(const void *one, const void *other)
{
	return (*(uint64_t *)one > *(uint64_t *)other) - (*(uint64_t *)one < *(uint64_t *)other);
}

static void run_round(void (*operate)(unsigned))
{
	static uint64_t costs[MOST_BURSTS];
	uint64_t end = now() + ROUND_NS;
	size_t bursts = 0;

	while (bursts < MOST_BURSTS && now() < end) {
		uint64_t start = now(), ns;

		threads_ns = 0;
		operate(BURST);
		ns = now() - start;
		operations += BURST;
		costs[bursts++] = threads_ns ? threads_ns : ns;
		usleep(ns / 4000 + 200); /* the rest of the machine must live too */
	}
	qsort(costs, bursts, sizeof(*costs), compare);
	printf("ns=%lu\noperations=%lu\ndone\n", costs[bursts / 2] / BURST, operations);
}

/* A cycle must have a wait pattern to be found, so the bell also rings between rounds. */
static int wait_for_line(void (*operate)(unsigned))
{
	char byte;

	while (operate == ring && !poll(&(struct pollfd){ .events = POLLIN }, 1, 2))
		ring(1);
	return read(0, &byte, 1) == 1;
}

static void prepare(void (*operate)(unsigned))
{
	pthread_t thread;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	check(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	take_priority(2);
	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bell = eventfd(0, 0);
	check(page == MAP_FAILED || bell < 0, "mmap or eventfd");
	sem_init(&turn_over, 0, 0);
	if (operate == ring)
		check(pthread_create(&thread, NULL, answer, NULL), "pthread_create");
	for (unsigned i = 0; operate == call_on_threads && i < width && i < MOST_THREADS; i++) {
		sem_init(&turns[i], 0, 0);
		check(pthread_create(&thread, NULL, take_turns, &turns[i]), "pthread_create");
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*operate)(unsigned);
	} modes[] = {
		{ "empty", call_empty },       { "audited", call_audited },
		{ "many", call_many },	       { "threads", call_on_threads },
		{ "syscalls", make_syscalls }, { "cycles", ring },
		{ "faulting", call_faulting }, { "allocating", call_allocating },
	};

	if (argc > 2)
		width = strtoul(argv[2], NULL, 10);
	setlinebuf(stdout);
	for (size_t i = 0; argc > 1 && width && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		prepare(modes[i].operate);
		puts("ready");
		while (wait_for_line(modes[i].operate))
			run_round(modes[i].operate);
		return 0;
	}
	fputs("usage: workload MODE [WIDTH]\n", stderr);
	return 2;
}
