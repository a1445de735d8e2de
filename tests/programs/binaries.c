/* One function for each trick that compilers and linkers play. Link with binaries_second.c. */
#include "harness.h"

#define CALLS 20

void call_second_twin(void);

static volatile int input = 3, sink;

static __attribute__((noinline, cold)) void complain(int value)
{
	sink = value;
}

PROBED void helper(void)
{
	KEEP(getppid());
}

/* A jump table, a cold part with a ret of its own, and a tail call. */
PROBED int process(int kind)
{
	helper();
	switch (kind) {
	case 0:
		return input + 1;
	case 1:
		return input * 7;
	case 2:
		return sink ^ 5;
	case 3:
		complain(kind);
		complain(input);
		return -1;
	case 4:
		return input << sink;
	default:
		return getpgid(0);
	}
}

/* gcc makes a copy of this that knows its second argument and drops its third. */
static __attribute__((noinline)) int cloned(int value, int factor, int unused)
{
	(void)unused;
	for (int i = 0; i < factor; i++)
		sink = value * factor;
	return sink;
}

PROBED void __internal_name(void) /* NOLINT: an alias as a C library has them */
{
	KEEP(getuid());
}
void public_name(void) __attribute__((alias("__internal_name")));

static PROBED void mix_fast(void)
{
	sink = 1;
}

static PROBED void mix_slow(void)
{
	sink = 2;
}

static __attribute__((used)) void (*choose_mix(void))(void)
{
	return input ? mix_fast : mix_slow;
}
void mix(void) __attribute__((ifunc("choose_mix")));

static PROBED void twin(void)
{
	sink = 3;
}

static inline __attribute__((always_inline)) void sometimes_inlined(void)
{
	sink = input;
}

int main(void)
{
	void (*volatile out_of_line)(void) = sometimes_inlined;

	for (wait_for_go();; done()) {
		for (int i = 0; i < CALLS; i++) {
			KEEP(process(i % 6));
			KEEP(cloned(i, 4, i));
			public_name();
			mix();
			twin();
			call_second_twin();
			sometimes_inlined();
			out_of_line();
		}
		truth("calls", CALLS);
	}
}
