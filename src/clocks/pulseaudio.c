/* A PulseAudio client's stream has its buffer's metrics, and the daemon's sink its latency. */
#include "clocks/readers.h"

#include "base/clock.h"

#include <string.h>

/* In a stream, since version 13. */
#define DIRECTION 44
#define STATE 48
#define STREAM_SAMPLES 56
#define STREAM_FLAGS 296
#define LONGEST_QUEUE 320
#define TARGET_QUEUE 324
#define LEAST_REQUEST 332
#define FRAGMENT 336
#define SINK_MICROSECONDS 496

enum {
	PLAYBACK = 1,
	RECORD = 2,
	READY = 2,
	SUSPENDED_OR_CORKED = 6
};

/* In a sink. */
#define TYPE_NAME 8
#define SINK_FLAGS 64
#define SINK_SAMPLES 112
#define SINK_THREAD_PART 512 /* starts somewhere after this */
#define LARGEST_REQUEST 16   /* from the requested latency */
#define IS_HARDWARE 4

struct samples {
	uint32_t rate, frame_bytes;
};

/* A sample format and rate, with the number of channels twice: the channel map follows. */
static bool read_samples(const struct object *object, size_t at, struct samples *samples)
{
	static const uint8_t sample_bytes[] = { 1, 1, 1, 2, 2, 4, 4, 4, 4, 3, 3, 4, 4 };
	uint32_t format = OBJECT_U32(object, at), channels = object_number(object, at + 8, 1);

	if (format >= sizeof(sample_bytes) || !channels ||
	    channels != object_number(object, at + 12, 1))
		return false;
	*samples = (struct samples){ OBJECT_U32(object, at + 4), sample_bytes[format] * channels };
	return true;
}

static uint64_t time_at(const struct object *object, size_t at, struct samples samples)
{
	uint32_t bytes = OBJECT_U32(object, at);

	return bytes % samples.frame_bytes
		       ? 0
		       : frames_to_ns(bytes / samples.frame_bytes, samples.rate);
}

/* The server asks for data when its sink has taken some, and at least the least request. */
static bool read_playback(const struct object *object, struct samples samples, struct clock *clock)
{
	uint64_t queue = time_at(object, TARGET_QUEUE, samples);
	uint64_t request = time_at(object, LEAST_REQUEST, samples);
	uint64_t sink = OBJECT_U32(object, SINK_MICROSECONDS) * MICROSECOND;
	uint64_t period = sink > request && sink <= queue ? sink : request;

	return request && request <= queue &&
	       OBJECT_U32(object, TARGET_QUEUE) <= OBJECT_U32(object, LONGEST_QUEUE) &&
	       clock_set_times(clock, period, period + queue - request);
}

static bool read_stream(const struct object *object, struct clock *clock)
{
	uint32_t direction = OBJECT_U32(object, DIRECTION);
	struct samples samples;

	if (OBJECT_U32(object, STATE) != READY || !read_samples(object, STREAM_SAMPLES, &samples))
		return false;
	clock->is_paused = OBJECT_U32(object, STREAM_FLAGS) & SUSPENDED_OR_CORKED;
	if (direction == PLAYBACK)
		return read_playback(object, samples, clock);
	return direction == RECORD &&
	       OBJECT_U32(object, FRAGMENT) <= OBJECT_U32(object, LONGEST_QUEUE) &&
	       clock_set_times(clock, time_at(object, FRAGMENT, samples),
			       time_at(object, LONGEST_QUEUE, samples));
}

static bool is_sink(const struct object *object)
{
	static const char wanted[] = "pa_sink";
	uint64_t address = OBJECT_U64(object, TYPE_NAME);
	char name[sizeof(wanted)];

	/* Its destructor is code, and its type's name lies a little further in the same library. */
	const struct mapping *code =
		process_mapping_at(object->process, OBJECT_U64(object, TYPE_NAME + 8));

	return code && address - code->start < 2 * (code->end - code->start) &&
	       process_read(object->process, address, name, sizeof(name)) == sizeof(name) &&
	       !memcmp(name, wanted, sizeof(name));
}

/* The latency that its streams ask for is known by the same amount in bytes, shortly after it. */
static bool read_sink(const struct object *object, struct clock *clock)
{
	struct samples samples;

	if (!read_samples(object, SINK_SAMPLES, &samples) || !is_sink(object))
		return false;
	for (size_t at = SINK_THREAD_PART; at < object->size; at += 8) {
		uint64_t microseconds = OBJECT_U64(object, at),
			 latency = microseconds * MICROSECOND;
		uint64_t request = time_at(object, at + LARGEST_REQUEST, samples);

		if (microseconds > UINT32_MAX || !request || request < latency * 0.9 ||
		    request > latency * 1.1)
			continue;
		clock->size_address = object->address + at;
		clock->size = (uint32_t)microseconds;
		clock->resumes_by_wake = true;
		clock_set_times(clock, latency, 0);
		/* With no device to run dry, it makes up for whatever time has passed. */
		if (!(OBJECT_U32(object, SINK_FLAGS) & IS_HARDWARE))
			clock->longest_silence = NO_LIMIT;
		return true;
	}
	return false;
}

static bool is_sink_thread(const struct process *process, const struct process_thread *thread)
{
	(void)process;
	return strstr(thread->comm, "sink");
}

const struct clock_reader clock_of_pulse_sink = {
	.library = "libpulsecore",
	.read = read_sink,
	.runs_on = is_sink_thread,
};

const struct clock_reader clock_of_pulse_simple = {
	.library = "libpulse-simple",
	.read = read_stream,
	.handle_depth = 2,
};

const struct clock_reader clock_of_pulse_stream = {
	.library = "libpulse.so",
	.read = read_stream,
};
