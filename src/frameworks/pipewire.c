/* PipeWire's streams and filters. */
#include "frameworks/framework.h"

/* Where process is in struct pw_stream_events and struct pw_filter_events. */
#define STREAM_PROCESS 64
#define FILTER_PROCESS 56

static void add_pointed_at(struct framework_use *use, uint64_t pointer)
{
	uint64_t function;

	if (process_read(use->process, pointer, &function, sizeof(function)) == sizeof(function))
		use_add_callback_at(use, function);
}

static void add_stream(struct framework_use *use, const uint64_t *args)
{
	add_pointed_at(use, args[0] + STREAM_PROCESS);
}

static void add_filter(struct framework_use *use, const uint64_t *args)
{
	add_pointed_at(use, args[0] + FILTER_PROCESS);
}

static const struct hook hooks[] = {
	{ "pw_stream_new_simple", .arguments = { 3 }, .on_call = add_stream },
	{ "pw_stream_add_listener", .arguments = { 2 }, .on_call = add_stream },
	{ "pw_filter_new_simple", .arguments = { 3 }, .on_call = add_filter },
	{ "pw_filter_add_listener", .arguments = { 2 }, .on_call = add_filter },
	{ "pw_stream_dequeue_buffer", .is_busy = true, .on_caller = use_add_caller },
	{ "pw_filter_dequeue_buffer", .is_busy = true, .on_caller = use_add_caller },
	{ "pw_filter_get_dsp_buffer", .is_busy = true, .on_caller = use_add_caller },
	{ 0 },
};

static const struct own_call own_calls[] = {
	{ .name = "epoll_wait" },
	{ .name = "epoll_pwait" },
	{ .name = "poll" },
	{ .name = "ppoll" },
	{ .name = "read" },
	{ .name = "write" },
	{ .name = "timerfd_settime" },
	{ .name = "ioctl" },
	{ .name = "futex" },
	{ .name = "sendto" },
	{ .name = "sendmsg" },
	/* Since 1.6 a loop holds its mutex except while it waits. */
	{ .name = "pthread_mutex_lock", .library = "libspa-support", .is_lock = true },
	{ 0 },
};

const struct framework framework_pipewire = {
	.preset = "pipewire",
	.title = "PipeWire",
	/* Its other modules, such as filter-chain, use streams as applications do. */
	.libraries = NAMES("libpipewire-0.", "libspa-", "libpipewire-module-client-node",
			   "libpipewire-module-protocol-native", "libpipewire-module-rt."),
	.has_cycles = true,
	.hooks = hooks,
	.own_calls = own_calls,
	.loops = NAMES("pw_main_loop_run", "pw_data_loop_wait"),
	.defers_work_from = "data-loop",
};
