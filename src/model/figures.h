/* Figures that follow from a node's counts. Every output takes them from here, and so all agree. */
#ifndef MODEL_FIGURES_H
#define MODEL_FIGURES_H

#include "model/snapshot.h"

/* PART / WHOLE, or 0 when WHOLE is 0. */
double ratio(double part, double whole);

/* Calls a second. */
double call_rate(const struct cbt_snapshot *snapshot, uint64_t calls);

/* The time of its calls, with those that have not ended, whose children may have. */
uint64_t node_time_ns(const struct cbt_snapshot *snapshot, const struct node *node);

/* A call's budget is its own thread's period or, without one, the deadline. */
struct load {
	double mean;	    /* without a budget, of its parent's; for a root, of the run's time */
	double worst;	    /* 0 without a budget */
	uint64_t budget_ns; /* that of the worst call; 0 for none */
};
struct load node_load(const struct cbt_snapshot *snapshot, const struct node *node);

/* The call that came nearest to its deadline, or went furthest past it. Zero if none has one. */
struct closest_call {
	uint64_t duration_ns, deadline_ns;
};
struct closest_call node_closest_call(const struct node *node);

/* For a call whose thread's period is not known: the longest that it may have; 0 for none. */
uint64_t node_longest_deadline(const struct node *node);

/* The share of its deadline that the call used. */
double deadline_used(struct closest_call call);

/* What tracing adds to one call, with all that it calls; 0 for unknown. */
uint64_t node_overhead_ns(const struct cbt_snapshot *snapshot, const struct node *node);

/* That as a share of the period; 0 without one. */
double node_overhead_share(const struct cbt_snapshot *snapshot, const struct node *node);

/* The late calls and gaps of all nodes. */
uint64_t snapshot_misses(const struct cbt_snapshot *snapshot);

#endif
