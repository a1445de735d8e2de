/* JACK2's server and its clients share one segment with the engine's settings. */
#include "clocks/readers.h"

#include "base/clock.h"

/* The settings follow a header whose size depends on the build. */
#define LONGEST_HEADER 64
#define RATE 4
#define PACKED_MICROSECONDS 10

static bool states_period(const struct object *object, size_t offset, uint64_t period)
{
	uint64_t stated = OBJECT_U64(object, offset), expected = period / MICROSECOND;

	return stated && stated + 1 >= expected && stated <= expected + 1;
}

static bool read_engine(const struct object *object, struct clock *clock)
{
	for (size_t at = 0; at < LONGEST_HEADER; at += 2) {
		uint32_t frames = OBJECT_U32(object, at);
		uint64_t period = frames_to_ns(frames, OBJECT_U32(object, at + RATE));
		size_t packed = at + PACKED_MICROSECONDS;

		if (period && (states_period(object, packed, period) ||
			       states_period(object, (packed + 7) / 8 * 8, period))) {
			clock->size_address = object->address + at;
			clock->size = frames;
			return clock_set_times(clock, period, 0);
		}
	}
	return false;
}

static bool is_not_main(const struct process *process, const struct process_thread *thread)
{
	return thread->tid != process->pid;
}

const struct clock_reader clock_of_jack = {
	.library = "libjack",
	.shared_file = "/dev/shm/jack-",
	.read = read_engine,
	.runs_on = is_not_main,
};
