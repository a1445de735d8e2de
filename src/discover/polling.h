/* A loop may sleep in short, fixed naps until its next frame is due. The naps are not its period.
 */
#ifndef DISCOVER_POLLING_H
#define DISCOVER_POLLING_H

#include "discover/watch.h"

struct polling {
	uint64_t period_ns; /* of the wake-ups that had work to do, or 0 */
	bool may_be;	    /* a longer watch would tell */
};

/* SAMPLES are one thread's returns from one steady sleep, NAP_NS apart, in order. */
struct polling find_polling(const struct wait_sample *const *samples, size_t count,
			    uint64_t nap_ns);

#endif
