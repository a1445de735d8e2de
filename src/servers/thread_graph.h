/* A graph as the scheduler shows it: each member is a thread, which another one wakes. */
#ifndef SERVERS_THREAD_GRAPH_H
#define SERVERS_THREAD_GRAPH_H

#include "collect/graphs/cycles.h"
#include "servers/source.h"

/* Starts zeroed, but for the first group. */
struct thread_graph {
	const struct server *server;
	/* Of the thread that waits at HOME; false if that is no member. NULL names each by its
	 * process. */
	bool (*name_member)(const struct server *server, pid_t pid, uint64_t home,
			    char name[MEMBER_NAME_SIZE]);
	const char *name;
	uint32_t rate, quantum; /* 0 if the period is to be inferred */
	/* Its driver rests while nothing plays, and may pass on the members' wake-ups. */
	bool has_event_loop;

	struct cycles cycles; /* without a graph until a member has run */
	struct turns turns;
	struct table members; /* by tid */
	struct live_member *driver;
	struct run_id driver_run, relayed; /* the latter woke the driver last */
	uint32_t driver_tid;
	uint64_t last_start, interval, intervals;
	uint64_t driver_woken_at; /* by the last member, if the driver waits for that */
};

/* Whether RECORD is from a thread that is about to become the driver, as with a new quantum. */
bool thread_graph_changes_driver(const struct thread_graph *graph,
				 const struct graph_run_record *record);

/* False for the driver, and once the member's thread has exited. */
bool thread_graph_has_client(const struct thread_graph *graph, const struct live_member *member);

void thread_graph_add(struct thread_graph *graph, const struct graph_run_record *record);
void thread_graph_tick(struct thread_graph *graph, uint64_t now);
void thread_graph_flush(struct thread_graph *graph, uint64_t now);
void thread_graph_close(struct thread_graph *graph);

#endif
