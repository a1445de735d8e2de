/*
 * A healthy audio callback, beside a thread that holds the address space's lock for milliseconds
 * once it is told to go. With -DLIBRARY, the little of JACK by which the callback is discovered.
 */
#include "harness.h"

#include <sys/mman.h>
#include <sys/timerfd.h>

#define PERIOD (5 * MS)
#define AREAS 16000

void *jack_port_get_buffer(void *port, unsigned frames);
void *jack_loop(void *process);

#ifdef LIBRARY
PROBED void *jack_port_get_buffer(void *port, unsigned frames)
{
	KEEP(frames);
	return port;
}

void *jack_loop(void *process)
{
	struct itimerspec beat = { { 0, PERIOD }, { 0, PERIOD } };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	pin_to_one_core();
	set_priority(10);
	CHECK(timerfd_settime(timer, 0, &beat, NULL) == 0);
	for (uint64_t ticks; read(timer, &ticks, sizeof(ticks)) > 0;)
		((void (*)(void))process)();
	return NULL;
}
#else
PROBED void process(void)
{
	KEEP(jack_port_get_buffer(NULL, 0));
	spin(100 * US);
	BARRIER();
}

/* Not that of the audio thread, which a kernel that cannot be preempted would keep waiting. */
static void pin_to_first_core(void)
{
	cpu_set_t cores;
	int first = 0;

	CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
	while (!CPU_ISSET(first, &cores))
		first++;
	CPU_ZERO(&cores);
	CPU_SET(first, &cores);
	CHECK(sched_setaffinity(0, sizeof(cores), &cores) == 0);
}

int main(void)
{
	size_t page = getpagesize();
	char *areas = mmap(NULL, AREAS * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(areas != MAP_FAILED);
	start_thread("audio", jack_loop, process);
	pin_to_first_core();
	wait_for_go();
	/* Neighbours that differ cannot be joined, so one mprotect has to visit them all. */
	for (size_t i = 0; i < AREAS; i += 2)
		CHECK(madvise(areas + i * page, page, MADV_DONTDUMP) == 0);
	for (int i = 0; i < 10; i++) {
		CHECK(mprotect(areas, AREAS * page, i % 2 ? PROT_READ : PROT_NONE) == 0);
		sleep_for(2 * PERIOD);
	}
	CHECK(munmap(areas, AREAS * page) == 0);
	done();
	return 0;
}
#endif
