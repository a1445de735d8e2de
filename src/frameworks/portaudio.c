/* PortAudio keeps a list of its open streams, each of which starts with a magic number. */
#include "frameworks/framework.h"

#define STREAM_MAGIC 0x18273645
#define MOST_STREAMS 64

struct stream_head {
	uint64_t magic, next, interface, callback;
};

static void add_streams(struct framework_use *use, uint64_t stream)
{
	struct stream_head head;

	for (int i = 0; i < MOST_STREAMS; i++, stream = head.next) {
		if (stream % 8 ||
		    process_read(use->process, stream, &head, sizeof(head)) != sizeof(head) ||
		    head.magic != STREAM_MAGIC)
			return;
		use_add_callback_at(use, head.callback);
	}
}

static void visit(struct framework_use *use, uint64_t address, uint64_t word)
{
	(void)address;
	if (word > UINT16_MAX && word >> 56 == 0 && !process_mapping_at(use->process, word))
		add_streams(use, word);
}

static void read_memory(struct framework_use *use, const struct mapping *mapping)
{
	use_scan_data(use, mapping, visit);
}

/* For a stream that was opened before we came. */
static void on_start(struct framework_use *use, const uint64_t *args)
{
	add_streams(use, args[0]);
}

/* An attached process does not wait for us, so Pa_StartStream is too late for its first calls. */
static void on_open(struct framework_use *use, const uint64_t *args, uint64_t result)
{
	if ((int32_t)result == 0)
		use_add_callback_at(use, args[0]);
}

static const struct hook hooks[] = {
	{ "Pa_StartStream", .arguments = { 0 }, .on_call = on_start },
	{ "Pa_OpenStream", .arguments = { 5 }, .on_return = on_open },
	{ 0 },
};

static const struct own_call own_calls[] = {
	{ .name = "poll" },
	{ .name = "ppoll" },
	{ .name = "futex" },
	/* For OSS it drives the device itself. */
	{ .name = "read" },
	{ .name = "write" },
	{ .name = "ioctl" },
	{ 0 },
};

const struct framework framework_portaudio = {
	.preset = "portaudio",
	.title = "PortAudio",
	.libraries = NAMES("libportaudio.so"),
	.has_cycles = true,
	.covers_backends = true,
	.hooks = hooks,
	.own_calls = own_calls,
	.read_memory = read_memory,
};
