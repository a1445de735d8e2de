/* A little of everything that a capture holds. The argument is the number of calls. */
#include "harness.h"

#include <fcntl.h>

static int log_file;

static PROBED void log_level(void)
{
	CHECK(write(log_file, "x", 1) == 1);
}

static inline __attribute__((always_inline)) void meter(void)
{
	log_level();
	BARRIER();
}

PROBED void mix(void)
{
	spin(300 * US);
	meter();
}

/* One call in a hundred sleeps through any deadline that a test gives. */
PROBED void process(int call)
{
	void *block = malloc(64);

	KEEP(block);
	free(block);
	mix();
	if (call % 100 == 50)
		sleep_for(40 * MS);
	BARRIER();
}

PROBED void on_message(int64_t key, uint64_t client, int length)
{
	KEEP(key + client + length);
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	log_file = open("/dev/null", O_WRONLY);
	wait_for_go();
	for (int call = 0; call < calls; call++) {
		process(call);
		on_message(call % 2 ? INT64_MAX : -INT64_MAX, UINT64_MAX - call % 3, 100);
		sleep_for(MS);
	}
	done();
	return 0;
}
