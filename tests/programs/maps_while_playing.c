/* On one core, a real-time callback that never sleeps, beside a thread that keeps mapping code. */
#include "harness.h"

#include <fcntl.h>
#include <sys/mman.h>

#define CALLS 150

static bool finished;

PROBED void process(void)
{
	spin(500 * US);
}

static void *play(void *unused)
{
	set_priority(95); /* above other tests' threads, and below the catchers */
	for (int i = 0; i < CALLS; i++) {
		process();
		sleep_for(2 * MS);
	}
	__atomic_store_n(&finished, true, __ATOMIC_RELEASE);
	return unused;
}

int main(void)
{
	int file = open("/proc/self/exe", O_RDONLY);
	pthread_t player;

	pin_to_one_core();
	player = start_thread("audio", play, NULL);
	while (!__atomic_load_n(&finished, __ATOMIC_ACQUIRE)) {
		void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

		CHECK(code != MAP_FAILED && munmap(code, 1) == 0);
	}
	join_thread(player);
	return 0;
}
