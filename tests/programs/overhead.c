/* A callback with two children that differ only in their syscalls. */
#include "harness.h"

PROBED void silent(void)
{
	BARRIER();
}

PROBED void chatty(void)
{
	for (int i = 0; i < 1000; i++)
		KEEP(getppid());
}

PROBED void process(void)
{
	silent();
	chatty();
	BARRIER();
}

int main(void)
{
	wait_for_go();
	for (int i = 0; i < 20; i++)
		process();
	done();
	return 0;
}
