/* Stacks of awkward shapes. Each ends in one getppid under leaf(). */
#include "harness.h"

#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define CALLS 40
#define PATH_BITS 6

static void (*body)(int call);

PROBED void leaf(void)
{
	KEEP(getppid());
}

PROBED void process(int call)
{
	body(call);
	BARRIER();
}

PROBED void large(int call)
{
	char buffer[100 * 1024];

	buffer[call] = 0;
	KEEP(buffer);
	leaf();
	BARRIER();
}

PROBED void varying(int call)
{
	KEEP(alloca(16 + call % 4 * 512));
	leaf();
	BARRIER();
}

PROBED void realigned(int call)
{
	_Alignas(256) char buffer[256];

	KEEP(buffer);
	KEEP(alloca(16 + call % 2 * 16));
	leaf();
	BARRIER();
}

static inline __attribute__((always_inline)) void inner(void)
{
	leaf(); /* in inner */
	BARRIER();
}

static inline __attribute__((always_inline)) void outer(void)
{
	inner(); /* in outer */
}

PROBED void inlining(int call)
{
	outer(); /* in inlining */
	KEEP(call);
}

PROBED void on_signal(int number)
{
	leaf();
	KEEP(number);
}

PROBED void signalled(int call)
{
	raise(SIGUSR1);
	KEEP(call);
}

/* Frames of one size, so that only the return addresses tell the paths apart. */
static void descend(int path);

PROBED void left(int path)
{
	descend(path);
	BARRIER();
}

PROBED void right(int path)
{
	descend(path);
	KEEP(0);
}

static void descend(int path)
{
	void (*volatile const turns[])(int) = { left, right };

	if (path == 1)
		leaf();
	else
		turns[path & 1](path >> 1);
	BARRIER();
}

/* Path N is taken N % 3 + 1 times. */
PROBED void paths(int call)
{
	for (int path = call; path < 1 << PATH_BITS; path += CALLS)
		for (int i = 0; i <= path % 3; i++)
			descend(path | 1 << PATH_BITS);
}

/* The alloca makes it begin with a push, the usual place of a probe. */
PROBED void brief(int size)
{
	KEEP(alloca(size));
}

PROBED void busy(int call)
{
	for (int i = 0; i < 500; i++)
		brief(call);
}

#ifdef __x86_64__
/* As a JIT compiler makes it: in no file, with a frame pointer. */
PROBED void generated(int call)
{
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	static void *page;

	if (!page) {
		page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		CHECK(page != MAP_FAILED);
		memcpy(page, code, sizeof(code));
	}
	((void (*)(void (*)(void)))page)(leaf);
	KEEP(call);
}
#endif

PROBED void run(void)
{
	for (int call = 0; call < CALLS; call++) {
		process(call);
		sleep_for(2 * MS);
	}
}

static void run_on_fiber(bool guarded)
{
	const size_t size = 1 << 20, guard = getpagesize();
	char *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static ucontext_t fiber, home;

	CHECK(stack != MAP_FAILED && mprotect(stack, guard, guarded ? PROT_NONE : PROT_READ) == 0);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack + guard, .ss_size = size - guard };
	fiber.uc_link = &home;
	makecontext(&fiber, run, 0);
	swapcontext(&home, &fiber);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*body)(int call);
	} shapes[] = {
		{ "busy", busy },	    { "large", large },	      { "varying", varying },
		{ "realigned", realigned }, { "inlining", inlining }, { "signalled", signalled },
		{ "paths", paths },
#ifdef __x86_64__
		{ "generated", generated },
#endif
	};

	for (size_t i = 0; argc > 1 && i < COUNT_OF(shapes); i++)
		if (strcmp(shapes[i].name, argv[1]) == 0)
			body = shapes[i].body;
	CHECK(body);
	signal(SIGUSR1, on_signal);
	for (wait_for_go();; done()) {
		if (argc > 2)
			run_on_fiber(strcmp(argv[2], "unguarded") != 0);
		else
			run();
		truth("calls", CALLS);
	}
}
