/* A callback that makes known syscalls from known stacks. */
#include "harness.h"

#include <alloca.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>

#define CALLS 20

static int event, pipe_ends[2], call;
static uint32_t word;
static void (*work)(void);

PROBED void process(void)
{
	work();
	BARRIER();
}

PROBED void between_calls(void)
{
	KEEP(getuid());
}

static void run(void (*each_call)(void))
{
	work = each_call;
	for (call = 0; call < CALLS; call++) {
		process();
		between_calls();
		sleep_for(2 * MS);
	}
}

PROBED void wait_on_changed_word(void)
{
	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word + 1, NULL) < 0 && errno == EAGAIN);
}

PROBED void wait_until_timeout(void)
{
	struct timespec timeout = { .tv_nsec = 10 * MS };

	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, word, &timeout) < 0);
}

static void make_all_kinds(void)
{
	char byte = 0;

	/* One call site for two kinds of descriptor. */
	for (volatile int i = 0; i < 2; i++)
		CHECK(write(i ? event : pipe_ends[1], &(uint64_t){ 1 }, i ? 8 : 1) > 0);
	CHECK(read(pipe_ends[0], &byte, 1) == 1);
	CHECK(read(pipe_ends[0], &byte, 1) < 0);
	CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);
	wait_on_changed_word();
	wait_until_timeout();
}

static void details(void)
{
	set_priority(50);
	run(make_all_kinds);
}

/* Each takes the number, and soon the kernel's memory, of the one before. */
static void open_and_close(void)
{
	CHECK(close(eventfd(0, 0)) == 0);
	CHECK(close(open("/", O_RDONLY)) == 0);
	CHECK(close(open("/dev/null", O_RDONLY)) == 0);
}

static void reuse(void)
{
	run(open_and_close);
}

static inline __attribute__((always_inline)) void inlined_helper(void)
{
	KEEP(getppid()); /* the line that a stack must name */
}

PROBED void innermost(void)
{
	inlined_helper();
}

PROBED void descend(int levels)
{
	if (levels > 1)
		descend(levels - 1);
	else
		innermost();
	BARRIER();
}

PROBED void with_big_buffer(void)
{
	char buffer[100 * 1024];

	KEEP(buffer);
	innermost();
	KEEP(buffer);
}

PROBED void with_alloca(size_t size)
{
	char *buffer = alloca(size);

	KEEP(buffer);
	innermost();
	KEEP(buffer);
}

/* Twins: their stacks differ in one return address only. */
PROBED void left(void)
{
	innermost();
	BARRIER();
}

PROBED void right(void)
{
	innermost();
	BARRIER();
}

static void use_many_stacks(void)
{
	descend(20);
	with_big_buffer();
	with_alloca(64 << call % 4);
	left();
	right();
	right();
	BARRIER();
}

static void stacks(void)
{
	run(use_many_stacks);
}

static void warm_up(void)
{
	if (call < 3)
		innermost();
}

static void warming(void)
{
	run(warm_up);
}

static void *bystander(void *unused)
{
	for (;;) {
		KEEP(getgid());
		sleep_for(MS);
	}
	return unused;
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "details", details },
		{ "reuse", reuse },
		{ "stacks", stacks },
		{ "warm-up", warming },
	};

	event = eventfd(0, 0);
	CHECK(pipe2(pipe_ends, O_NONBLOCK) == 0);
	start_thread("bystander", bystander, NULL);
	return run_rounds(FIND_SCENARIO(scenarios, argv[argc - 1]));
}
