/* A thread that polls a flag or a try-lock has no waker, so only the timing shows who let it go. */
#ifndef COLLECT_CHAIN_RELEASE_H
#define COLLECT_CHAIN_RELEASE_H

#include "collect/chain/history.h"

/* One thread's polling, which came to its end some time after last_try. */
struct polling_wait {
	uint32_t thread, pid;
	uint64_t from, last_try, to;
};

/*
 * The first entry at the wait's end in which another thread of the process falls asleep or wakes a
 * third, as it had not done earlier in the wait. NULL if there is none.
 */
const struct log_entry *find_release(const struct history *history,
				     const struct polling_wait *wait);

#endif
