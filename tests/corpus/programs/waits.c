/* Streams that wait for a pipe, a disk, a sleep, another process or their supply. */
#include <fcntl.h>
#include <sys/socket.h>

#include "rig.h"

static int ends[2];

/* The same as a thread, in a process of its own. */
static void fork_helper(struct helper helper)
{
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	repeat(&helper);
}

static void read_log(void)
{
	char lines[4096];

	CHECK(read(ends[0], lines, sizeof(lines)) > 0);
}

static void log_cycle(void)
{
	work(0.3);
	dprintf(ends[1], "cycle %lld: %90s\n", (long long)tally->cycles, "all is well");
}

static void log_pipe(void)
{
	CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 4096) > 0);
	fork_helper((struct helper){ "logreader", read_log, .pause = 350 });
	STREAM("audio", log_cycle, FRAMES(256), 70);
}

static void record(void)
{
	static char block[16384];

	work(0.3);
	for (int track = now_and_then() ? 48 : 0; track; track--)
		CHECK(write(ends[1], block, sizeof(block)) > 0 && fsync(ends[1]) == 0);
}

static void disk(void)
{
	ends[1] = creat("take.raw", 0600);
	STREAM("capture", record, FRAMES(256), 70, .wait = BY_POLL);
}

static void mix(void)
{
	work(0.4);
}

static void mix_and_retry(void)
{
	mix();
	if (now_and_then())
		usleep(ms(50) / US);
}

/* Of two like streams, one sleeps for five periods at times. */
static void sleeping(void)
{
	STREAM("output", mix, 10, 50);
	STREAM("output", mix_and_retry, 10, 50);
}

static void serve_block(void)
{
	char block[1024];

	CHECK(read(ends[1], block, sizeof(block)) > 0);
	work(1.5);
	CHECK(write(ends[1], block, sizeof(block)) > 0);
}

static void call_bridge(void)
{
	char block[1024] = { 0 };

	CHECK(write(ends[0], block, sizeof(block)) > 0 && read(ends[0], block, sizeof(block)) > 0);
	mix();
}

/* A plug-in runs in another process, which has no real-time policy. */
static void bridge(void)
{
	CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
	fork_helper((struct helper){ "plugin-host", serve_block, .core = LAST_CORE });
	STREAM("audio", call_bridge, FRAMES(256), 70, FIRST_CORE);
}

static sem_t queue;

static void encode(void)
{
	sem_wait(&queue);
	work(0.5);
	poll(NULL, 0, ms(24) / MS); /* as for a graphics card */
}

static void render(void)
{
	int frames;

	work(1.5);
	sem_getvalue(&queue, &frames);
	if (frames < 4)
		sem_post(&queue);
	else
		tally->misses++;
}

static void slow_encoder(void)
{
	HELPER("video-encode", encode);
	STREAM("graphics", render, 1000 / 60.0, .buffered = true);
}

static _Atomic int blocks;

static void decode(void)
{
	sem_wait(&queue);
	if (now_and_then())
		work(90); /* the next file's tags and cover */
	for (; blocks < 6; blocks++)
		work(0.2);
}

static void drain(void)
{
	if (blocks)
		blocks--;
	else
		tally->misses++;
	sem_post(&queue);
	mix();
}

/* The callback is on time, and plays silence. It wakes the thread that should fill its ring. */
static void dry_ring(void)
{
	HELPER("decoder", decode);
	STREAM("audio", drain, FRAMES(256), 70, .buffered = true);
}

static void ask_for_each_block(void)
{
	if (blocks) {
		blocks--;
		sem_post(&queue);
	} else {
		tally->misses++;
	}
	mix();
}

static double fetch_time, stall_time;

static void fetch_block(void)
{
	sem_wait(&queue);
	work(0.2);
	if (stall_time && now_and_then())
		usleep(ms(stall_time) / US);
	if (fetch_time)
		usleep(ms(fetch_time) / US);
	blocks++;
}

static void play_fetched(int depth, double period)
{
	blocks = depth;
	HELPER("decoder", fetch_block);
	STREAM("audio", ask_for_each_block, period, 70, .buffered = true);
}

static void slow_source(void)
{
	fetch_time = 14;
	play_fetched(4, 10);
}

static void short_stalls(void)
{
	stall_time = 40;
	play_fetched(3, FRAMES(256));
}

static void double_buffer(void)
{
	stall_time = 65;
	play_fetched(2, 20);
}

static void decode_slowly(void)
{
	sem_wait(&queue);
	work(1.3 * FRAMES(256));
	blocks++;
}

static void slow_decoder(void)
{
	blocks = 8;
	HELPER("decoder", decode_slowly, .core = FIRST_CORE);
	STREAM("audio", ask_for_each_block, FRAMES(256), 70, LAST_CORE, .buffered = true);
}

static void pipe_block(void)
{
	char block[1024] = { 0 };

	CHECK(write(ends[1], block, sizeof(block)) > 0);
	if (now_and_then())
		work(80);
}

static void play_piped(void)
{
	char block[1024];

	tally->misses += read(ends[0], block, sizeof(block)) < 0;
	mix();
}

static void empty_pipe(void)
{
	CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 8192) > 0);
	CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
	fork_helper((struct helper){ "decoder", pipe_block, .core = FIRST_CORE });
	STREAM("audio", play_piped, FRAMES(256), 70, LAST_CORE, .buffered = true);
}

static void refill(void)
{
	usleep(ms(10) / US);
	if (now_and_then())
		usleep(ms(100) / US);
	blocks = 4;
}

/* The decoder keeps its own time, and stalls in a sleep just like its usual one. */
static void oversleeping(void)
{
	HELPER("decoder", refill);
	STREAM("audio", ask_for_each_block, 10, 70, .buffered = true);
}

MAIN(SCENARIO(slow_decoder), SCENARIO(empty_pipe), SCENARIO(slow_source), SCENARIO(short_stalls),
     SCENARIO(double_buffer), SCENARIO(oversleeping), SCENARIO(log_pipe), SCENARIO(disk),
     SCENARIO(sleeping), SCENARIO(bridge), SCENARIO(slow_encoder), SCENARIO(dry_ring))
