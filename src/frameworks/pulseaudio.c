/* A PulseAudio client's main loop polls the server's socket, and calls the streams' callbacks. */
#include "frameworks/framework.h"

/* It has the socket and the mutexes, and calls no callback of the application. */
#define COMMON "libpulsecommon"

static const struct own_call own_calls[] = {
	{ .name = "poll" },
	{ .name = "ppoll" },
	{ .name = "futex" },
	{ .name = "read" },
	{ .name = "write" },
	{ .name = "sendto" },
	{ .name = "sendmsg" },
	{ .name = "recvfrom", .library = COMMON },
	{ .name = "recvmsg", .library = COMMON },
	/* Most of its functions check that the process has not forked. */
	{ .name = "getpid", .library = COMMON },
	/* A threaded main loop takes its lock back after every poll. */
	{ .name = "pthread_mutex_lock", .library = COMMON, .is_lock = true },
	{ 0 },
};

const struct framework framework_pulseaudio = {
	.title = "PulseAudio",
	.libraries = NAMES("libpulse.so", COMMON, "libpulse-simple"),
	.has_cycles = true,
	.own_calls = own_calls,
	.loops = NAMES("pa_mainloop_run", "pa_mainloop_iterate", "pa_mainloop_dispatch"),
};
