/* 512 functions that leave by an indirect jump, each called once, in 8 MB of code. */
#include "harness.h"

__asm__(".pushsection .text\n.fill 8000000, 1, 0\n.popsection");

static void nothing(void)
{
}

static void (*volatile next)(void) = nothing;
static volatile int calls;

#define EIGHT(each, n)                                                                             \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define EACH_OF_64(each, n)                                                                        \
	EIGHT(each, n##0)                                                                          \
	EIGHT(each, n##1)                                                                          \
	EIGHT(each, n##2)                                                                          \
	EIGHT(each, n##3) EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define EACH(each)                                                                                 \
	EACH_OF_64(each, 0)                                                                        \
	EACH_OF_64(each, 1)                                                                        \
	EACH_OF_64(each, 2)                                                                        \
	EACH_OF_64(each, 3)                                                                        \
	EACH_OF_64(each, 4) EACH_OF_64(each, 5) EACH_OF_64(each, 6) EACH_OF_64(each, 7)

#define DEFINE(n)                                                                                  \
	PROBED void jump##n(void)                                                                  \
	{                                                                                          \
		next();                                                                            \
	}
/* A probe at a return site needs an instruction other than the next call. */
#define CALL(n)                                                                                    \
	jump##n();                                                                                 \
	calls++;

EACH(DEFINE)

/* NOLINTNEXTLINE(readability-function-size): each call needs a site of its own. */
int main(void)
{
	EACH(CALL)
	return 0;
}
