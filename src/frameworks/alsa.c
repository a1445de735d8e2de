/* ALSA's library has no callbacks: the application or another framework runs the loop. */
#include "frameworks/framework.h"

static const struct own_call own_calls[] = {
	{ .name = "ioctl" },
	{ .name = "poll" },
	{ .name = "ppoll" },
	{ .name = "futex" },
	/* Its plug-ins talk to timers and sound servers. */
	{ .name = "read" },
	{ .name = "write" },
	{ .name = "sendto" },
	{ .name = "sendmsg" },
	{ .name = "timerfd_settime" },
	{ 0 },
};

const struct framework framework_alsa = {
	.title = "ALSA",
	.libraries = NAMES("libasound.so", "libasound_module_"),
	.has_cycles = true,
	.own_calls = own_calls,
};
