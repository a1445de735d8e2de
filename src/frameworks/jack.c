/* JACK's library, and PipeWire's of the same name. */
#include "frameworks/framework.h"

static void add_process(struct framework_use *use, const uint64_t *args)
{
	use_add_callback_at(use, args[0]);
}

static void mark_xruns(struct framework_use *use, const uint64_t *args)
{
	use_add_mark(use, args[0], "xrun");
}

static const struct hook hooks[] = {
	{ "jack_set_process_callback", .arguments = { 1 }, .on_call = add_process },
	{ "jack_set_xrun_callback", .arguments = { 1 }, .on_call = mark_xruns },
	{ "jack_port_get_buffer", .is_busy = true, .on_caller = use_add_caller },
	{ 0 },
};

static const struct own_call own_calls[] = {
	{ .name = "futex" },
	{ .name = "poll" },
	{ .name = "ppoll" },
	{ .name = "read" },
	{ .name = "write" },
	{ .name = "sendto" },
	{ .name = "sendmsg" },
	/* A client with a loop of its own wakes the next one from jack_cycle_signal. */
	{ .name = "futex", .through = "syscall" },
	{ .name = "futex", .through = "sem_post" },
	{ 0 },
};

const struct framework framework_jack = {
	.preset = "jack",
	.title = "JACK",
	.libraries = NAMES("libjack.so", "libjackserver.so"),
	.has_cycles = true,
	.hooks = hooks,
	.own_calls = own_calls,
};
