#include "format/decimal.h"

#include <inttypes.h>
#include <stdio.h>

struct short_text decimal_text(uint64_t value, int places)
{
	struct short_text out;
	uint64_t unit = 1;

	for (; places && value % 10 == 0; places--)
		value /= 10;
	for (int i = 0; i < places; i++)
		unit *= 10;
	/* A precision of 0 prints no digit for 0. */
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s%.*" PRIu64, value / unit,
		 places ? "." : "", places, value % unit);
	return out;
}
