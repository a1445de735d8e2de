/*
 * What has been measured over a stretch of time, still in BPF's terms. Its size is bounded.
 * When memory runs out, it says so in out_of_memory.
 */
#ifndef COLLECT_ACCUMULATOR_H
#define COLLECT_ACCUMULATOR_H

#include "abi/records.h"
#include "base/clock.h"
#include "collect/activity.h"
#include "collect/chain/chains.h"
#include "collect/counts.h"
#include "plan/pipelines.h"

#define SERIES_BIN_NS 100000000 /* about as often as counts come */
#define SLOWEST_CALLS 10
#define MOST_MARKS 1000
#define MOST_ROWS 1024 /* keys, and clients, of one node */
#define MOST_TOTALS 100000

/* The calls of one stream; or, with NONE, of all ended ones with about that period. */
struct stream_load {
	uint32_t stream;
	struct period_group calls;
	uint64_t deadline_ns;
	bool is_declared;
};

struct node_totals {
	struct node counts;
	struct table keys, clients; /* struct total by struct tally_key */
	VEC(struct stream_load) loads;
};

struct kept_mark {
	uint64_t at;
	int tid;
	char *text;
};

/* Its stacks are ids, and the address of a sample event has become the id of its leaf. */
struct kept_call {
	struct call_record record;
	struct kept_chain chain;
};

typedef VEC(struct kept_call) call_list;

struct accumulator {
	struct moment began;
	uint64_t running_since, elapsed_ns; /* running_since is 0 during a pause */
	size_t keep_late;
	struct node_totals *nodes[MAX_NODES];
	struct table totals; /* struct total by struct tally_key: findings, samples and leaves */
	struct activity_log activity;
	call_list late, slow, stretches;
	VEC(struct frame_count) frame_counts;
	VEC(struct incident_record) incidents;
	uint64_t incidents_seen;
	VEC(struct open_call_record)
	cut_short; /* some of those that the nodes count as in flight */
	struct kept_mark marks[MOST_MARKS];
	uint64_t marks_kept, mark_count, longest_stack_ns, lost[LOSS_KINDS];
	bool out_of_memory;
};

/* Paused. These two return NULL when out of memory. */
struct accumulator *accumulator_new(size_t keep_late, struct moment now);
struct accumulator *accumulator_copy(const struct accumulator *from);
void accumulator_free(struct accumulator *accumulator);

/* The time before it first runs is not part of it. */
void accumulator_set_running(struct accumulator *accumulator, bool running, struct moment now);
uint64_t accumulator_elapsed(const struct accumulator *accumulator, uint64_t now);

/* Finds or adds; NULL when out of memory. */
struct node_totals *accumulator_node(struct accumulator *accumulator, uint32_t node);

void accumulator_add_counts(struct accumulator *accumulator, uint32_t node,
			    const struct node *counts);
/* CALLS of a root ended in the moments before NOW. */
void accumulator_add_series(struct accumulator *accumulator, uint32_t node,
			    const struct series_bin *calls, uint64_t now);
/* LOAD has the stream's present period, by which its earlier calls count too. */
void accumulator_add_load(struct accumulator *accumulator, uint32_t node,
			  const struct stream_load *load, bool stream_ended);
void accumulator_add_total(struct accumulator *accumulator, const struct tally_key *key,
			   const struct total *total);
void accumulator_add_call(struct accumulator *accumulator, const struct kept_call *kept);
void accumulator_add_cut_short(struct accumulator *accumulator,
			       const struct open_call_record *call);
void accumulator_add_frames(struct accumulator *accumulator, const struct frame_count *count);
void accumulator_add_mark(struct accumulator *accumulator, uint64_t at, int tid, const char *text);

/* A thread's root, or any thread's for 0, has got its first deadline: slow calls may prove late. */
void accumulator_judge_again(struct accumulator *accumulator, uint32_t node, uint32_t tid,
			     uint64_t deadline);

#endif
