/*
 * A periodic real-time callback that is made late three times, in the way that the argument names.
 * All threads keep to one grid of time slots. A call that the machine itself delays is counted as
 * disturbed, so that the test knows how many more late calls would be the truth.
 */
#include "harness.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define PERIOD (25 * MS)
#define DELAY (80 * MS)
#define MISSES 3
#define SLOTS_PER_MISS 12
#define FRESH_BYTES ((size_t)2 << 30)

struct injection {
	const char *name;
	void (*before_call)(void);
	void (*in_call)(void);
	void (*accomplice)(int64_t due); /* on a thread of its own */
	const char *accomplice_name;
	int accomplice_priority;
	void (*after_call)(void);
};

static const struct injection *injection;
static pthread_mutex_t bank = PTHREAD_MUTEX_INITIALIZER;
static sem_t wake_hog, buffer_ready, started;
static int64_t origin;
static atomic_long first_slot;
static char *fresh;

PROBED void find_voice(void)
{
	pthread_mutex_lock(&bank);
	KEEP(pthread_mutex_unlock(&bank));
}

PROBED void reload_bank(int64_t due)
{
	sleep_until(due - 4 * PERIOD);
	pthread_mutex_lock(&bank);
	sleep_until(due + DELAY);
	KEEP(pthread_mutex_unlock(&bank));
}

PROBED void take_a_nap(void)
{
	sleep_for(DELAY);
	BARRIER();
}

PROBED void convolve(void)
{
	spin(DELAY);
	BARRIER();
}

PROBED void touch_fresh_pages(void)
{
	static size_t used;

	for (int64_t end = now() + DELAY; now() < end && used < FRESH_BYTES;)
		for (int i = 0; i < 64; i++, used += 4096)
			fresh[used] = 1;
}

PROBED void rouse_hog(void)
{
	KEEP(sem_post(&wake_hog));
}

PROBED void hog_when_roused(int64_t due)
{
	KEEP(due);
	sem_wait(&wake_hog);
	spin(DELAY);
	BARRIER();
}

PROBED void hog_at_wakeup(int64_t due)
{
	sleep_until(due - PERIOD / 2);
	spin(due + DELAY - now());
	BARRIER();
}

PROBED void wait_for_buffer(void)
{
	KEEP(sem_wait(&buffer_ready));
}

PROBED void deliver_buffer(int64_t due)
{
	sleep_until(due + DELAY);
	KEEP(sem_post(&buffer_ready));
}

PROBED void think_a_little(void)
{
	sleep_for(PERIOD / 3);
	BARRIER();
}

PROBED void hang(void)
{
	puts("hanging");
	fflush(stdout);
	KEEP(sem_wait(&buffer_ready));
}

PROBED void on_xrun(void)
{
	BARRIER();
}

PROBED void process(bool inject)
{
	spin(300 * US);
	if (inject && injection->in_call)
		injection->in_call();
	BARRIER();
}

static bool is_injected(long slot)
{
	long since_go = slot - first_slot;

	return first_slot && since_go > 0 && since_go % SLOTS_PER_MISS == 0;
}

static void *audio_thread(void *unused)
{
	int calls = 0, injected = 0, disturbed = 0;

	set_priority(50);
	for (long slot = 1; !first_slot || slot < first_slot + (MISSES + 1) * SLOTS_PER_MISS;) {
		int64_t due = origin + slot * PERIOD;
		bool inject = is_injected(slot);

		sleep_until(due);
		if (inject && injection->before_call)
			injection->before_call();
		process(inject);
		if (inject)
			on_xrun();
		if (inject && injection->after_call)
			injection->after_call();
		calls++;
		injected += inject;
		disturbed += now() - due > (inject ? DELAY : 0) + PERIOD * 2 / 5;
		slot = (now() - origin) / PERIOD + 1;
	}
	truth("calls", calls);
	truth("injected", injected);
	truth("disturbed", disturbed);
	truth("audio_tid", gettid());
	return unused;
}

static void *accomplice_thread(void *unused)
{
	set_priority(injection->accomplice_priority);
	truth("accomplice_tid", gettid());
	sem_wait(&started);
	for (int miss = 1; miss <= MISSES; miss++)
		injection->accomplice(origin + (first_slot + miss * SLOTS_PER_MISS) * PERIOD);
	pause();
	return unused;
}

static const struct injection injections[] = {
	{ .name = "none" },
	{ "lock", NULL, find_voice, reload_bank, "loader", 0, NULL },
	{ "lock-by-rt", NULL, find_voice, reload_bank, "loader", 60, NULL },
	{ .name = "sleep", .in_call = take_a_nap },
	{ .name = "compute", .in_call = convolve },
	{ .name = "faults", .in_call = touch_fresh_pages },
	{ "hog", NULL, rouse_hog, hog_when_roused, "hog", 60, NULL },
	{ "hog-at-wakeup", NULL, NULL, hog_at_wakeup, "hog", 60, NULL },
	{ "stall", wait_for_buffer, NULL, deliver_buffer, "feeder", 10, NULL },
	{ "hog-before", rouse_hog, NULL, hog_when_roused, "hog", 60, NULL },
	{ "hog-between", NULL, NULL, hog_when_roused, "hog", 60, rouse_hog },
	{ .name = "slow", .in_call = think_a_little },
	{ .name = "hang", .in_call = hang },
};

int main(int argc, char **argv)
{
	pthread_t audio;

	for (size_t i = 0; i < COUNT_OF(injections); i++)
		if (strcmp(injections[i].name, argv[argc - 1]) == 0)
			injection = &injections[i];
	CHECK(injection);
	fresh = mmap(NULL, FRESH_BYTES, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	CHECK(fresh != MAP_FAILED);
	madvise(fresh, FRESH_BYTES, MADV_NOHUGEPAGE);
	sem_init(&wake_hog, 0, 0);
	sem_init(&buffer_ready, 0, 0);
	sem_init(&started, 0, 0);
	pin_to_one_core();
	origin = now();
	audio = start_thread("audio", audio_thread, NULL);
	if (injection->accomplice)
		start_thread(injection->accomplice_name, accomplice_thread, NULL);

	wait_for_go();
	first_slot = (now() - origin) / PERIOD + 1;
	sem_post(&started);
	if (injection->in_call != hang)
		join_thread(audio);
	done();
	return 0;
}
