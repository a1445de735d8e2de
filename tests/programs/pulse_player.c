/*
 * pulse_player NAME callback|blocking [nostart]: plays silence with 60 ms of buffer, from the
 * library's callback or from a thread of its own. With `nostart` it has no start threshold.
 * Each line of input is done once in place of audio: spike, sleep, read, lock, cork, flush or
 * drain. The answer, a moment later, is the number of underflows that the server has told it of.
 */
#include <pthread.h>
#include <pulse/pulseaudio.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PAUSE_US 600000
#define STALL_US 200000
#define BYTES_PER_MS 192

static pa_threaded_mainloop *loop;
static pa_stream *stream;
static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int underflows;
static char *_Atomic order;
static int to_disk[2], from_disk[2];
static bool blocks;

__attribute__((noinline)) void rebuild_filter(void)
{
	struct timespec now;
	long long end = 0, at;

	do {
		for (volatile int i = 0; i < 100000; i++)
			;
		clock_gettime(CLOCK_MONOTONIC, &now);
		at = now.tv_sec * 1000000LL + now.tv_nsec / 1000;
		end = end ?: at + STALL_US;
	} while (at < end);
}

__attribute__((noinline)) void wait_for_network(void)
{
	usleep(STALL_US);
	asm volatile("");
}

__attribute__((noinline)) void load_samples(void)
{
	char byte = 0;

	if (write(to_disk[1], &byte, 1) != 1 || read(from_disk[0], &byte, 1) != 1)
		exit(1);
}

static void obey(void)
{
	const char *what = order ?: "";

	if (!strcmp(what, "spike"))
		rebuild_filter();
	else if (!strcmp(what, "sleep"))
		wait_for_network();
	else if (!strcmp(what, "read"))
		load_samples();
	if (*what)
		order = NULL;
	pthread_mutex_lock(&library);
	pthread_mutex_unlock(&library);
}

static void play(size_t size)
{
	void *data;

	if (size && !pa_stream_begin_write(stream, &data, &size))
		pa_stream_write(stream, memset(data, 0, size), size, NULL, 0, PA_SEEK_RELATIVE);
}

static bool is_resting;

static void on_request(pa_stream *unused, size_t size, void *nothing)
{
	(void)unused;
	(void)nothing;
	if (blocks) {
		pa_threaded_mainloop_signal(loop, 0);
	} else if (!is_resting) {
		obey();
		play(size);
	}
}

static void on_underflow(pa_stream *unused, void *nothing)
{
	(void)unused;
	(void)nothing;
	underflows++;
}

static void *decode(void *nothing)
{
	pthread_setname_np(pthread_self(), "decoder");
	for (;;) {
		obey();
		pa_threaded_mainloop_lock(loop);
		while (is_resting || !pa_stream_writable_size(stream))
			pa_threaded_mainloop_wait(loop);
		play(pa_stream_writable_size(stream));
		pa_threaded_mainloop_unlock(loop);
	}
	return nothing;
}

/* As players do: it lets the buffer run out, and says why before or after that. */
static void rest(const char *why)
{
	pa_threaded_mainloop_lock(loop);
	is_resting = true;
	if (!strcmp(why, "drain"))
		pa_stream_drain(stream, NULL, NULL);
	if (!strcmp(why, "flush"))
		pa_stream_flush(stream, NULL, NULL);
	pa_threaded_mainloop_unlock(loop);
	usleep(STALL_US);
	pa_threaded_mainloop_lock(loop);
	if (!strcmp(why, "cork")) {
		pa_stream_cork(stream, 1, NULL, NULL);
		pa_threaded_mainloop_unlock(loop);
		usleep(PAUSE_US);
		pa_threaded_mainloop_lock(loop);
		pa_stream_cork(stream, 0, NULL, NULL);
	}
	is_resting = false;
	play(pa_stream_writable_size(stream));
	pa_threaded_mainloop_unlock(loop);
}

static void start_disk(void)
{
	char byte;

	if (pipe(to_disk) || pipe(from_disk))
		exit(1);
	if (fork())
		return;
	close(to_disk[1]);
	pthread_setname_np(pthread_self(), "file-server");
	while (read(to_disk[0], &byte, 1) == 1 && !usleep(STALL_US) &&
	       write(from_disk[1], &byte, 1) == 1)
		;
	_exit(0);
}

static void connect_stream(const char *name, bool has_threshold)
{
	const pa_sample_spec format = { PA_SAMPLE_S16LE, 48000, 2 };
	const pa_buffer_attr buffer = { -1, 60 * BYTES_PER_MS, has_threshold ? -1 : 0,
					10 * BYTES_PER_MS, -1 };
	pa_context *context = pa_context_new(pa_threaded_mainloop_get_api(loop), name);

	pa_context_connect(context, NULL, PA_CONTEXT_NOAUTOSPAWN, NULL);
	pa_threaded_mainloop_start(loop);
	while (pa_context_get_state(context) < PA_CONTEXT_READY)
		usleep(1000);
	pa_threaded_mainloop_lock(loop);
	stream = pa_stream_new(context, "silence", &format, NULL);
	if (!stream)
		exit(1);
	pa_stream_set_write_callback(stream, on_request, NULL);
	pa_stream_set_underflow_callback(stream, on_underflow, NULL);
	pa_stream_connect_playback(stream, NULL, &buffer, PA_STREAM_EARLY_REQUESTS, NULL, NULL);
	pa_threaded_mainloop_unlock(loop);
	while (pa_stream_get_state(stream) < PA_STREAM_READY)
		usleep(1000);
}

int main(int count, char **words)
{
	pthread_t decoder;
	char line[32];

	start_disk();
	/* On a busy machine a spike would otherwise mostly wait for its core. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	blocks = !strcmp(words[2], "blocking");
	loop = pa_threaded_mainloop_new();
	connect_stream(words[1], count < 4);
	if (blocks)
		pthread_create(&decoder, NULL, decode, NULL);
	puts("ready");
	while (!fflush(stdout) && scanf("%31s", line) == 1) {
		if (!strcmp(line, "lock")) {
			pthread_mutex_lock(&library);
			rebuild_filter();
			pthread_mutex_unlock(&library);
		} else if (strstr("cork flush drain", line)) {
			rest(line);
		} else {
			for (order = line; order;)
				usleep(10000);
		}
		usleep(STALL_US);
		printf("%d\n", underflows);
	}
	_exit(0);
}
