#include "clocks/reader.h"

#include "base/clock.h"

#include <string.h>

#define LOWEST_RATE 4000
#define HIGHEST_RATE 1536000
#define LONGEST_BUFFER_SECONDS 60

uint64_t object_number(const struct object *object, size_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset + size <= object->size)
		memcpy(&number, object->bytes + offset, size);
	return number;
}

uint64_t frames_to_ns(uint64_t frames, uint64_t rate)
{
	if (rate < LOWEST_RATE || rate > HIGHEST_RATE || frames > rate * LONGEST_BUFFER_SECONDS)
		return 0;
	return (frames * SECOND + rate / 2) / rate;
}

bool clock_set_times(struct clock *clock, uint64_t period, uint64_t buffer)
{
	clock->period = period;
	clock->deadline = buffer > 2 * period + MICROSECOND ? buffer - period : period;
	clock->longest_silence = buffer > period * 3 / 2 ? buffer : period * 3 / 2;
	return period != 0;
}
