/* Streams that compute for too long, or are not allowed to compute for long enough. */
#include <dlfcn.h>
#include <sys/resource.h>

#include "rig.h"

static void (*reverb_load_room)(long steps), (*reverb_run)(float input, int bands);
static int bands = 64;

static void load_reverb(void)
{
	void *plugin = dlopen("./libreverb.so", RTLD_NOW);

	CHECK(plugin != NULL);
	reverb_load_room = dlsym(plugin, "reverb_load_room");
	reverb_run = dlsym(plugin, "reverb_run");
}

/* The host takes more of a usual cycle than the plug-in does. */
static void host_reverb(void)
{
	work(1.5);
	reverb_load_room(steps(now_and_then() ? 12 : 0.2));
}

static void spike(void)
{
	load_reverb();
	STREAM(NULL, host_reverb, FRAMES(256), 70, .wait = BY_POLL);
}

static void too_many_voices(void)
{
	work(0.5);
	reverb_load_room(steps(7));
}

/* It never gets to wait. */
static void overload(void)
{
	load_reverb();
	STREAM("mixer", too_many_voices, FRAMES(256));
}

static void play_phrases(void)
{
	reverb_run(now() % ms(600) < ms(400) ? 0.1f : 0, bands);
}

/* Chooses so many bands that silence takes 115% of the period. */
static void size_reverb(void)
{
	int64_t best = INT64_MAX;

	load_reverb();
	reverb_run(0.1f, bands);
	for (int i = 0; i < 40; i++) {
		int64_t began = now();

		reverb_run(0, bands);
		int64_t took = now() - began;

		if (i > 4 && took < best)
			best = took;
	}
	bands = (int)(bands * ms(1.15 * FRAMES(256)) / best);
	CHECK(bands <= 1 << 16);
}

static void denormals(void)
{
	size_reverb();
	STREAM("audio", play_phrases, FRAMES(256), 70, LAST_CORE);
}

static void flush_to_zero(void)
{
#ifdef __x86_64__
	__builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
	__asm__ volatile("msr fpcr, %0" : : "r"(1UL << 24));
#endif
}

static void flushed(void)
{
	size_reverb();
	STREAM("audio", play_phrases, FRAMES(256), 70, LAST_CORE, .prepare = flush_to_zero);
}

static void start_loop(void)
{
	size_t size = 40 << 20; /* more than malloc ever keeps */
	volatile char *loop = now_and_then() ? malloc(size) : NULL;

	for (size_t i = 0; loop && i < size; i += 4096)
		loop[i] = 1;
	free((void *)loop);
	work(0.4);
}

static void fresh_memory(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	STREAM("audio", start_loop, FRAMES(256), 70);
}

static void use_scratch_buffer(void)
{
	size_t size = now_and_then() ? 40 << 20 : 0;
	volatile char *scratch = size ? malloc(size) : NULL;

	work(0.5);
	for (size_t i = 0; scratch && i < size; i += 4096)
		scratch[i] = 1;
	free((void *)scratch);
}

/* Freeing it again, and the faults' traps, take more time than their handler. */
static void scratch_buffer(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	STREAM("audio", use_scratch_buffer, FRAMES(256), 70);
}

static void mix(void)
{
	work(1);
}

/* Sound in itself, for a neighbour to disturb. */
static void steady(void)
{
	STREAM("audio", mix, FRAMES(128), 70, LAST_CORE, BY_POLL);
}

static void be_nice(void)
{
	CHECK(setpriority(PRIO_PROCESS, gettid(), 5) == 0);
}

static void ordinary(void)
{
	STREAM("alsa_out", mix, FRAMES(256), 0, LAST_CORE, .prepare = be_nice);
}

static void scan(void)
{
	work(20);
}

/* A toolkit has given a background thread a real-time policy too. */
static void eager_helper(void)
{
	HELPER("waveforms", scan, .pause = 300, .priority = 75, .core = LAST_CORE);
	STREAM("audio", mix, FRAMES(256), 70, LAST_CORE, BY_SLEEP);
}

static void unpack(void)
{
	work(60);
}

/* Its bursts use up a quota that the stream shares. */
static void media_server(void)
{
	HELPER("packets", unpack, .pause = 300, .core = FIRST_CORE);
	STREAM("media", mix, 20, 0, LAST_CORE);
}

static void reserve(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags, priorities, runtime, deadline, period;
	} attributes = { sizeof(attributes), SCHED_DEADLINE, 0, 0, ms(2), ms(10), ms(10) };

	CHECK(syscall(SYS_sched_setattr, 0, &attributes, 0) == 0);
}

static void vary(void)
{
	work(now_and_then() ? 6 : 0.5);
}

/* Its longer cycles fit the period, but not the runtime that it asked for. */
static void reservation(void)
{
	STREAM("audio", vary, 10, .wait = BY_SLEEP, .prepare = reserve);
}

static void hang_on_cue(void)
{
	work(tally->cue ? 150 : 1.5);
}

static void limited(void)
{
	struct rlimit limit = { ms(50) / US, ms(50) / US };

	CHECK(setrlimit(RLIMIT_RTTIME, &limit) == 0);
	STREAM("data-loop", hang_on_cue, FRAMES(256), 70);
}

MAIN(SCENARIO(spike), SCENARIO(overload), SCENARIO(denormals), SCENARIO(flushed),
     SCENARIO(fresh_memory), SCENARIO(scratch_buffer), SCENARIO(steady), SCENARIO(ordinary),
     SCENARIO(eager_helper), SCENARIO(media_server), SCENARIO(reservation), SCENARIO(limited))
