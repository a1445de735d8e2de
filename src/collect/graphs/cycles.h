/* Sorts the runs of a graph's members into cycles, and finds the cycles that did not finish. */
#ifndef COLLECT_GRAPHS_CYCLES_H
#define COLLECT_GRAPHS_CYCLES_H

#include "collect/graphs/books.h"

/* One member's work in one cycle. Its start and end are 0 until they are known. */
struct run {
	struct live_member *member; /* NULL once it is void */
	uint64_t signal, start, end;
	int woken_by;		     /* an earlier run of its cycle, or NO_STEP */
	int tid;		     /* or 0 */
	bool may_have_begun_earlier; /* its start was overwritten, so its thread's is to be taken */
	bool is_cut_off, is_remainder; /* the second goes on with one that was cut off */
};

/* The first run is the driver's, whose signal is when the cycle was due. */
struct cycle {
	uint64_t serial, period;
	bool is_freewheeling, lacks_member;
	VEC(struct run) runs;
};

/* Finds a run again. A zeroed one finds none. */
struct run_id {
	uint64_t cycle;
	size_t index;
};

/* A server reads its clock a moment apart from the scheduler. */
#define SLACK_NS 100000
#define RECENT_TURNS 4096

/* A thread's time from a wake-up between cycles to its next sleep there. */
struct turn {
	struct lost_time time;
	uint64_t start, stolen;
};

/* The latest of one server's threads. A zeroed one is empty. */
struct turns {
	struct turn items[RECENT_TURNS];
	uint64_t count;
};

/* Starts zeroed, but for the first group. */
struct cycles {
	struct live_graph *graph;
	const struct turns *turns;
	/* True only if that is known. It may be NULL, and is asked only about an xrun. */
	bool (*reaches_no_output)(void *context, const struct live_member *member);
	void *context;
	bool is_freewheeling; /* the cycles that begin now have no deadline, and are not counted */
	bool skips_late_members; /* one that has no run in a cycle did not do that work later */

	VEC(struct cycle) open; /* oldest first */
	uint64_t last_serial;
	uint64_t stall_end; /* when the work of the last xrun was over */
};

void turns_add(struct turns *turns, const struct graph_run_record *record);

/* Of the turns that hold RUN, which has ended, the one that fits it most closely; or NULL. */
const struct turn *turns_find(const struct turns *turns, const struct run *run);

/* For a run that no turn holds yet: its thread's last one, or NULL. */
const struct turn *turns_find_before(const struct turns *turns, const struct run *run);

/* Returns the driver's run, which has started and not ended. */
struct run_id cycles_begin(struct cycles *cycles, struct live_member *driver, uint64_t due,
			   uint64_t start, uint64_t period);

/* The new run is of the cycle of WAKER, or without one of the cycle that was under way. */
struct run_id cycles_signal(struct cycles *cycles, struct live_member *member, struct run_id waker,
			    uint64_t at);

/* NULL once its cycle is counted. Valid until the next call that adds a run. */
struct run *cycles_find(const struct cycles *cycles, struct run_id id);

/* The last run of MEMBER that ended between FROM and TO, in a cycle that is not counted yet. */
struct run_id cycles_find_ended(const struct cycles *cycles, const struct live_member *member,
				uint64_t from, uint64_t to);

/* Counts the cycles of which all is known, given that all events before NOW have been told. */
void cycles_settle(struct cycles *cycles, uint64_t now);

/* Counts all that are open, as when measuring stops. */
void cycles_flush(struct cycles *cycles, uint64_t now);

/* Whether a cycle that is not counted yet has a run of MEMBER. */
bool cycles_involve(const struct cycles *cycles, const struct live_member *member);

void cycles_free(struct cycles *cycles);

#endif
