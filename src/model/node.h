/* One callback under one parent, and all that was counted of its calls. */
#ifndef MODEL_NODE_H
#define MODEL_NODE_H

#include "model/excuses.h"
#include "model/hist.h"

#define NO_NODE (-1)
#define SERIES_MAX_BINS 512
#define SERIES_FIRST_BIN_NS 1000000 /* for a series whose bin_ns is still 0 */

enum cause {
	CAUSE_WAKEUP,
	CAUSE_CPU,
	CAUSE_BLOCKED,
	CAUSE_PREEMPTED,
	CAUSE_FAULT,
	CAUSE_IRQ,
	CAUSE_GAP,
	CAUSE_COUNT,
};

enum node_kind {
	NODE_FUNCTION,
	NODE_SPAN,
	NODE_CYCLE,
	NODE_THREAD,
	NODE_SCOPE,
	NODE_STAGE, /* of a pipeline: its calls hold only its own time */
	NODE_SYSCALL,
	NODE_KINDS
};

enum period_source {
	PERIOD_NONE,
	PERIOD_GIVEN,	 /* by the user */
	PERIOD_DECLARED, /* by the program or its framework */
	PERIOD_INFERRED, /* from the intervals between calls */
	PERIOD_SOURCES,
};

/* A row of by_key or by_client. */
struct row {
	uint64_t value; /* the key, sign-extended if the node's keys are signed, or the client */
	const char *label;
	bool other;  /* stands for all values past the limit */
	bool closed; /* a client that has gone; its value may come again in a later row */
	uint64_t count, bytes;
	struct cbt_hist duration;
};

typedef VEC(struct row) row_list;

struct series_bin {
	uint64_t count, sum, max, late;
};

/* A root's calls over time, from 0. Bins are joined in pairs to stay within SERIES_MAX_BINS. */
struct series {
	uint64_t bin_ns;
	VEC(struct series_bin) bins;
};

/* Counted call by call against a period that was known beforehand. */
struct period_shares {
	bool exact;	 /* otherwise estimate them from the histograms */
	uint64_t below;	 /* durations shorter than the period */
	uint64_t lower;	 /* intervals under the ±2% band */
	uint64_t higher; /* and over it */
};

/* The timed calls of a node's threads that share a period, or that have none. */
struct period_group {
	uint64_t period_ns, count, sum_ns, max_ns;
};

struct plugin {
	const char *format; /* "lv2", "ladspa", "clap", "vst2" or "vst3"; NULL for no plug-in */
	const char *id;	    /* as its format has it, such as a URI; NULL if unknown */
	const char *name;   /* as its user knows it */
	int instance;	    /* from 1, among those of this plug-in in its process */
};

struct logged_range {
	uint64_t min, median, max;
};

/* All that OBS's log says of a callback: there is no count, and so no histogram. */
struct logged_figures {
	bool ran, has_intervals;
	struct logged_range duration, interval;
	uint64_t p99;
	double per_parent;	      /* 0 where that rounds to 1 */
	double below;		      /* percent of the durations, against the period */
	double within, lower, higher; /* percent of the intervals, against the ±2% band */
};

struct node {
	int id;	    /* its index in the snapshot */
	int parent; /* a lower id, or NO_NODE; siblings are in order of id */
	int first_child, last_child, next_sibling; /* or NO_NODE; kept by snapshot_add_node */
	enum node_kind kind;
	const char *name, *module;
	const char *instance; /* which of several with that name: an address or a name; or NULL */
	int pid;	      /* 0 if it spans several */
	struct plugin plugin; /* the instance whose audio these calls process */
	bool named;	      /* a -c gave its very name or address, or a preset asked for it */
	bool spare; /* it never ran, but each spec that names it has another match that did */
	uint64_t abandoned, untimed, in_flight;
	uint64_t untimed_audited; /* of the untimed: only the moment of their end is missing */
	struct cbt_hist duration, oncpu, offcpu_count, interval, wakeup;
	uint64_t period_ns, deadline_ns; /* 0 for none */
	enum period_source period_source;
	/* Only if its threads' periods differ; period_ns is then that of most calls. */
	VEC(struct period_group) periods;
	struct period_shares shares;
	uint64_t late, late_by_cause[CAUSE_COUNT]; /* gaps are not among these */
	uint64_t gaps;
	uint64_t blocked_ns;  /* asleep inside calls, children included */
	uint64_t migrations;  /* calls that started on another core than the one before, or moved */
	uint64_t overhead_ns; /* what tracing adds to a call, estimated; 0 for unknown */
	struct excuses excused;
	bool withdrawn; /* its probes were taken out during the run, so later calls are missing */
	bool serves_network; /* its calls come with packets, and not at its period */
	bool has_bytes, keys_signed;
	uint64_t bytes;
	row_list by_key, by_client;
	struct series series;
	struct logged_figures logged;
};

uint64_t node_count(const struct node *node);
/* Whether its instance has no name but an address, which the next run will not share. */
bool node_is_named_by_address(const struct node *node);
void node_free(struct node *node);

/* Within a quarter of PERIOD. */
bool period_is_near(uint64_t value, uint64_t period);

/* The sum has the period of the side with more calls. */
void period_group_add(struct period_group *group, const struct period_group *calls);

/* Adds CALLS to the node's group with a period near theirs. False when out of memory. */
bool node_add_period_group(struct node *node, const struct period_group *calls);

/* Its groups by period: a node without any has one, which holds all of its calls. */
size_t node_period_count(const struct node *node);
struct period_group node_period(const struct node *node, size_t index);

/* Adds FROM's counts and histograms, but no rows, series or periods. False when out of memory. */
bool node_add_counts(struct node *into, const struct node *from);

/* Joins bins until each is at least BIN_NS wide. */
void series_widen(struct series *series, uint64_t bin_ns);

/* Adds CALLS at AT_NS. False when out of memory. */
bool series_add(struct series *series, uint64_t at_ns, const struct series_bin *calls);

#endif
