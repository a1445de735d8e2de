/* Gives each node and each thread its period, and corrects what was judged without it. */
#ifndef COLLECT_PACES_H
#define COLLECT_PACES_H

#include "collect/nodes.h"
#include "collect/results.h"
#include "collect/stream_pace.h"
#include "plan/plan.h"

/* How the decisions reach BPF and the user. */
struct pace_listener {
	/* With KEEPS_STREAMS, a thread may still get a pace of its own. */
	void (*set_node)(void *context, uint32_t node, struct pace pace, bool keeps_streams);
	void (*set_stream)(void *context, uint32_t stream, struct pace pace,
			   const struct stream_clock *clock);
	/* For the threads that process PID starts from now on. */
	void (*bequeath)(void *context, uint32_t node, uint32_t pid, struct pace pace);
	/* Slow calls have been judged again, and some may have left the list. */
	void (*rank_slow_calls)(void *context);
	void (*period_changed)(void *context, const char *name, uint64_t from, uint64_t to);
	struct clock_finder clocks;
};

/* Starts zeroed, but for the first five. */
struct paces {
	const struct plan *plan;
	struct node_list *nodes;
	struct results *results;
	const struct pace_listener *listener;
	void *context;

	struct table streams;	  /* by index */
	struct table short_lives; /* by node */
	struct table held_gaps;	  /* by node and thread */
};

void paces_free(struct paces *paces);

/* A stream's calls since the last time. */
void paces_follow_stream(struct paces *paces, uint32_t index, const struct stream *stream,
			 const struct stream_stats *stats, const struct cbt_hist *intervals,
			 uint64_t now);

/* After the counts of all streams. */
void paces_end_tick(struct paces *paces, uint64_t now);

/* True if CALL is a gap that will be added to the results once it is known to be one. */
bool paces_hold_gap(struct paces *paces, const struct kept_call *call);
void paces_forget_gaps(struct paces *paces);

/* The program has stated the period of a root, which ends its inference. */
void paces_declare(struct paces *paces, uint32_t id, uint64_t period);

/* The one in force for a call of NODE on this thread; 0 for none. */
uint64_t paces_deadline(const struct paces *paces, uint32_t id, uint32_t tid);

#endif
