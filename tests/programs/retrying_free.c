/* An allocator that sets itself up by a tail call and then starts again, as glibc 2.43's free. */
#include "harness.h"

static volatile bool ready;
static volatile int entries;

void je_free(void *block);

__attribute__((noinline)) static void set_up_and_free(void *block)
{
	ready = true;
	je_free(block);
}

__attribute__((noinline)) void je_free(void *block)
{
	KEEP(block);
	entries++;
	if (!ready)
		set_up_and_free(block);
}

static volatile int frees_per_call = 5;

/* One call site, so that a new call looks just like a retry. */
PROBED void process(void)
{
	ready = false;
	for (int i = 0; i < frees_per_call; i++)
		je_free(&i);
}

int main(void)
{
	wait_for_go();
	for (int i = 0; i < 20; i++)
		process();
	truth("frees", 20L * frees_per_call);
	truth("entries", entries);
	done();
}
