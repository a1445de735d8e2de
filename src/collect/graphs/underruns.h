/* A buffer that ran dry: whose thread should have filled it, and what that did instead. */
#ifndef COLLECT_GRAPHS_UNDERRUNS_H
#define COLLECT_GRAPHS_UNDERRUNS_H

#include "collect/graphs/books.h"

/* A stream that is silent for longer has ended, and what follows is another sound. */
#define LONGEST_UNDERRUN_NS 10000000000

struct interval {
	uint64_t from, to;
};

static inline uint64_t interval_ns(struct interval interval)
{
	return interval.to > interval.from ? interval.to - interval.from : 0;
}

struct underrun {
	enum glitch_kind kind;
	struct live_member *driver, *feeder; /* no feeder, if the driver feeds a card */
	struct interval silence;	     /* from when the buffer ran dry */
	struct interval feeding; /* from when the feeder could have filled it, until it did */
	struct interval driving; /* the driver's own longest delay; may be empty */
	bool is_drivers;	 /* that delay caused it */
	uint32_t driver_thread;	 /* the kernel's id, or 0 for a device */
	uint32_t feeder_thread;	 /* likewise, or 0 to look for it in the scheduler's log */
	struct who feeder_who;	 /* with that thread */
};

/* Counts it, and keeps it if it is among the worst. */
void books_add_underrun(struct live_graph *graph, const struct underrun *underrun);

#endif
