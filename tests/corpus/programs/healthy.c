/* Programs that miss nothing, in rhythms that could be mistaken for trouble. */
#include "rig.h"

static struct stream changing;
static sem_t wanted, finished;

static void grow_on_cue(void)
{
	work(0.3 * changing.period);
	if (tally->cue)
		changing.period = FRAMES(1024);
}

static void new_buffer_size(void)
{
	changing = (struct stream){ "audio", grow_on_cue, FRAMES(256), 70, .wait = BY_SLEEP };
	start(play, &changing);
}

static void mix(void)
{
	work(0.5);
}

static void save_power(void)
{
	mix();
	changing.period = now() % ms(1400) < ms(700) ? 8 : 40;
}

static void two_modes(void)
{
	changing = (struct stream){ "audio", save_power, 8, .priority = 70 };
	start(play, &changing);
}

static void analyse(void)
{
	work(8);
}

/* One stream's usual cycle is longer than the other's period. */
static void two_rates(void)
{
	STREAM("engine", mix, 5, .priority = 70);
	STREAM("engine", analyse, 25, .priority = 60);
}

static void render_block(void)
{
	sem_wait(&wanted);
	work(0.5);
	sem_post(&finished);
}

static void render_blocks(int count)
{
	for (int i = 0; i < count; i++) {
		sem_post(&wanted);
		sem_wait(&finished);
	}
}

static void render_eight(void)
{
	render_blocks(8);
}

static void bursts(void)
{
	HELPER("dsp", render_block, .priority = 69, .core = LAST_CORE);
	STREAM("audio", render_eight, FRAMES(1024), 70, LAST_CORE);
}

static void adapt(void)
{
	static int frames;

	frames += 384;
	render_blocks(frames / 480);
	frames %= 480;
}

/* Blocks of 10 ms on a device of 8 ms come after 8, 8, 8 and 16 ms. */
static void adapter(void)
{
	HELPER("dsp", render_block, .priority = 69, .core = LAST_CORE);
	STREAM("audio", adapt, FRAMES(384), 70, LAST_CORE, BY_POLL);
}

static PROBED void descend(unsigned int path, int depth)
{
	if (depth == 0) {
		getppid();
	} else if (path & 1) {
		descend(path >> 1, depth - 1);
		BARRIER();
	} else {
		descend(path >> 1, depth - 1);
		KEEP(path);
	}
}

static void use_large_buffers(void)
{
	char buffers[400 << 10];

	KEEP(buffers);
	spin(ms(0.7 * FRAMES(128))); /* by the clock, since a slower core would overload it */
	if (tally->cycles % 20 == 0)
		descend(tally->cycles / 20, 8);
}

/* At 70% load, with 400 KB on its stack, and syscalls from ever new stacks. */
static void large_frames(void)
{
	CHECK(mlockall(MCL_FUTURE) == 0);
	STREAM("audio", use_large_buffers, FRAMES(128), 80, LAST_CORE, BY_SLEEP);
}

static void poll_keys(void)
{
	work(0.05);
}

/* A helper that never waits, and one that keeps no time, have nothing to do with the sound. */
static void busy_background(void)
{
	HELPER("library-scan", analyse, .core = FIRST_CORE);
	HELPER("hotkeys", poll_keys, .pause = 25);
	STREAM("audio", mix, FRAMES(512), 70, LAST_CORE, BY_POLL);
}

static _Atomic int blocks = 12;

static void take_block(void)
{
	static int calls;

	mix();
	if (++calls % 4)
		return;
	tally->misses += !blocks;
	blocks -= blocks > 0;
	sem_post(&wanted);
}

static void fetch_block(void)
{
	sem_wait(&wanted);
	usleep(ms(8) / US);
	blocks++;
}

static void redraw(void)
{
	sem_wait(&finished);
	work(0.1);
	sem_post(&finished);
	usleep(ms(30) / US);
}

/* One thread sleeps through its work and keeps up. Another uses a semaphore as a lock. */
static void sleeping_source(void)
{
	sem_post(&finished);
	HELPER("decoder", fetch_block);
	HELPER("scope", redraw);
	STREAM("audio", take_block, FRAMES(256), 70);
}

static int device;
static _Atomic bool pause_is_asked;

static void set_running(bool running)
{
	struct timespec period = to_timespec(running ? ms(10) : 0);

	CHECK(timerfd_settime(device, 0, &(struct itimerspec){ period, period }, NULL) == 0);
}

static void play_or_pause(void)
{
	int64_t ticks;

	CHECK(read(device, &ticks, sizeof(ticks)) > 0);
	tally->cycles++;
	tally->misses += ticks > 1;
	if (pause_is_asked) {
		set_running(false);
		sem_wait(&wanted);
		set_running(true);
	}
	mix();
}

static void press_pause(void)
{
	static int presses;

	if (presses++ % 2) {
		set_running(false);
		sleep_for(ms(100));
		set_running(true);
		return;
	}
	pause_is_asked = true;
	sleep_for(ms(100));
	pause_is_asked = false;
	sem_post(&wanted);
}

/* The stream's timer is turned off for a while, by its own thread and by another in turns. */
static void pausing(void)
{
	device = timerfd_create(CLOCK_MONOTONIC, 0);
	set_running(true);
	HELPER("audio", play_or_pause, .priority = 70);
	HELPER("transport", press_pause, .pause = 600);
}

static void answer(void)
{
	sleep_for(about(tally->cycles++ % 7 ? 3 : 90));
	work((double)about(1.5) / ms(1));
}

/* Requests come in bunches, and none has a deadline. */
static void requests(void)
{
	HELPER("worker", answer);
}

static void paused(void)
{
	tally->cycles = 100;
}

MAIN(SCENARIO(new_buffer_size), SCENARIO(two_modes), SCENARIO(two_rates), SCENARIO(bursts),
     SCENARIO(adapter), SCENARIO(large_frames), SCENARIO(busy_background), SCENARIO(requests),
     SCENARIO(paused), SCENARIO(pausing), SCENARIO(sleeping_source))
