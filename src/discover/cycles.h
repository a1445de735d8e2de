/* Choosing the threads of one process whose cycles are timed. */
#ifndef DISCOVER_CYCLES_H
#define DISCOVER_CYCLES_H

#include "discover/backlogs.h"
#include "discover/threads.h"
#include "discover/watch.h"
#include "frameworks/set.h"

struct cycle_search {
	struct thread_set *threads;
	const struct framework_set *frameworks;
	struct backlog_search backlogs;
	unsigned watches, postponements;
	bool saw_wakeups;
	bool undecided; /* the last watch was too short to tell */
};

void cycles_choose(struct cycle_search *search, const struct watch *watch);
bool cycles_want_watch(const struct cycle_search *search);

#endif
