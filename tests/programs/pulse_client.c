/* A PulseAudio client whose callback takes a lock and reads a socket of its own. */
#include "harness.h"

#include <pulse/pulseaudio.h>
#include <sys/socket.h>

static const pa_sample_spec format = { PA_SAMPLE_S16LE, 48000, 2 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int sockets[2];

PROBED void on_write(pa_stream *stream, size_t size, void *unused)
{
	static const char silence[1 << 16];
	char byte;

	KEEP(unused);
	pthread_mutex_lock(&mutex);
	KEEP(recv(sockets[0], &byte, 1, MSG_DONTWAIT));
	pthread_mutex_unlock(&mutex);
	CHECK(size <= sizeof(silence));
	CHECK(pa_stream_write(stream, silence, size, NULL, 0, PA_SEEK_RELATIVE) == 0);
}

static void on_state(pa_context *context, void *unused)
{
	const pa_buffer_attr sizes = { .maxlength = UINT32_MAX,
				       .tlength = pa_usec_to_bytes(80000, &format),
				       .prebuf = UINT32_MAX,
				       .minreq = pa_usec_to_bytes(20000, &format) };
	pa_stream *stream;

	CHECK(pa_context_get_state(context) != PA_CONTEXT_FAILED);
	if (pa_context_get_state(context) != PA_CONTEXT_READY)
		return;
	stream = pa_stream_new(context, "test", &format, NULL);
	pa_stream_set_write_callback(stream, on_write, unused);
	CHECK(!pa_stream_connect_playback(stream, NULL, &sizes, PA_STREAM_EARLY_REQUESTS, NULL,
					  NULL));
}

int main(void)
{
	pa_threaded_mainloop *loop = pa_threaded_mainloop_new();
	pa_context *context = pa_context_new(pa_threaded_mainloop_get_api(loop), "test");

	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) == 0);
	pa_context_set_state_callback(context, on_state, NULL);
	CHECK(pa_context_connect(context, NULL, PA_CONTEXT_NOAUTOSPAWN, NULL) == 0);
	CHECK(pa_threaded_mainloop_start(loop) == 0);
	for (wait_for_go();;)
		done();
}
