/* JACK2's server and its clients share one segment with the engine's settings. */
#include "clocks/readers.h"

#include "base/clock.h"

/* The settings follow a header whose size depends on the build. */
#define LONGEST_HEADER 64
#define RATE 4
#define PACKED_MICROSECONDS 10
#define SAVED_REAL_TIME 26 /* after the microseconds */

static bool states_period(const struct object *object, size_t offset, uint64_t period)
{
	uint64_t stated = OBJECT_U64(object, offset), expected = period / MICROSECOND;

	return stated && stated + 1 >= expected && stated <= expected + 1;
}

/* The offset of the period in microseconds if the settings begin AT, or 0. */
static size_t find_microseconds(const struct object *object, size_t at)
{
	uint64_t period = frames_to_ns(OBJECT_U32(object, at), OBJECT_U32(object, at + RATE));
	size_t packed = at + PACKED_MICROSECONDS, aligned = (packed + 7) / 8 * 8;

	if (period && states_period(object, packed, period))
		return packed;
	return period && states_period(object, aligned, period) ? aligned : 0;
}

static bool read_engine(const struct object *object, struct clock *clock)
{
	for (size_t at = 0; at < LONGEST_HEADER; at += 2) {
		if (!find_microseconds(object, at))
			continue;
		clock->size_address = object->address + at;
		clock->size = OBJECT_U32(object, at);
		return clock_set_times(clock,
				       frames_to_ns(clock->size, OBJECT_U32(object, at + RATE)), 0);
	}
	return false;
}

/* The engine puts its real-time setting aside for just that long. */
bool jack_is_freewheeling(const struct object *engine, const struct clock *clock)
{
	size_t at = find_microseconds(engine, clock->size_address - engine->address);

	return at && (uint8_t)OBJECT_U32(engine, at + SAVED_REAL_TIME) == 1;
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
