/* The clock of a stream, as its server or its library states it. */
#ifndef CLOCKS_CLOCK_H
#define CLOCKS_CLOCK_H

#include "base/vec.h"

#include <stdint.h>

#define NO_LIMIT (UINT64_C(1) << 36) /* over a minute, and small enough to scale */

struct clock_reader;

struct clock {
	uint64_t period;
	uint64_t deadline;	  /* what its buffer still holds when a call is due */
	uint64_t longest_silence; /* from the start of one call to that of the next */
	uint64_t backend_silence; /* the same for calls made at each wake-up of its backend; or 0 */

	/* Optional: a word in the target that all three are proportional to, and its value. */
	uint64_t size_address;
	uint32_t size;

	/* Where it was read. */
	const struct clock_reader *reader;
	uint64_t address, stated_period;

	bool is_own;	/* the thread runs this stream, and does not merely share its process */
	bool is_paused; /* on purpose */
	bool resumes_by_wake; /* after a pause, another thread of its process wakes the stream's */
};

/* The one nearest to the application first. */
struct clock_list {
	VEC(struct clock);
};

#endif
