/* What is counted of the graphs and their members, whichever server they are of. */
#ifndef COLLECT_GRAPHS_BOOKS_H
#define COLLECT_GRAPHS_BOOKS_H

#include "collect/chain/chains.h"

#define MOST_GRAPHS 64
#define MOST_MEMBERS 1024 /* at one time, in one graph */
#define MEMBER_NAME_SIZE 128
#define FIRST_RUNS 16 /* in which a member's usual times are learnt */

struct collector;
struct glitch_event;

/* Everything is counted twice, but for members' times: the run gets them when the window ends. */
enum book {
	BOOK_OF_RUN,
	BOOK_OF_WINDOW,
	BOOKS
};

/* Its source fills in the first group, but gives the name and the pid with books_name_member. */
struct live_member {
	char name[MEMBER_NAME_SIZE];
	int pid;
	bool is_driver, is_async;
	char comm[16];	    /* of its process; empty for unknown */
	uint32_t source_id; /* for its source alone */
	struct who thread;  /* one that ran it lately, if known */

	uint64_t serial, runs;
	uint64_t usual_wait, usual_busy, usual_offset; /* running medians */
	bool has_left;
	struct graph_member counts[BOOKS];
	xrun_tallies untallied; /* its xruns that are not yet in its graph's tallies */
};

/* Its source keeps the first group up to date. */
struct live_graph {
	enum server_kind server;
	char name[MEMBER_NAME_SIZE];
	int pid;
	uint32_t rate, quantum;
	uint64_t last_cycle_at; /* the start of the latest that was counted */
	bool from_scheduler;
	bool has_streams; /* which may play from their buffers for seconds, without a cycle */

	struct books *books;
	uint64_t serial;
	bool has_ended;
	uint64_t last_xrun_at; /* when the work of its last late cycle was over */
	VEC(struct live_member *) members;
	struct live_member *others; /* stands for the members that left long ago */
	struct graph counts[BOOKS]; /* without members */
	struct table culprits;	    /* the names in its tallies */
};

struct kept_step {
	struct glitch_step step; /* without its name; its start is on BPF's clock */
	uint64_t member;	 /* the serial */
	char name[MEMBER_NAME_SIZE];
};

struct kept_glitch {
	struct glitch glitch; /* without its graph, path and chain; likewise on BPF's clock */
	uint64_t graph;
	VEC(struct kept_step) steps;
	struct kept_chain chain;
};

/* Starts zeroed, but for the first group. */
struct books {
	size_t keep;
	struct chains *chains;
	const struct stacks *stacks;
	/* Whether that thread is stopped now. If so, an incident says that it was for that time. */
	bool (*look_for_stop)(struct collector *collector, int pid, int tid, uint64_t from,
			      uint64_t to);
	struct collector *collector;

	VEC(struct live_graph *) graphs;
	VEC(struct kept_glitch) glitches[BOOKS];
	uint64_t last_serial;
	uint64_t refused; /* graphs and members that found no room, since the caller zeroed it */
	bool out_of_memory;
	void (*on_glitch)(void *listener, const struct glitch_event *event); /* or NULL */
	void *listener;
};

void books_free(struct books *books);
void books_clear(struct books *books, enum book book);
/* False if memory ran out. */
bool add_member_times(struct graph_member *into, const struct graph_member *from);

/* Both return NULL past their limit. What has ended or left must not be used again. */
struct live_graph *books_add_graph(struct books *books, enum server_kind server, int pid);
void books_end_graph(struct live_graph *graph);
struct live_member *books_add_member(struct live_graph *graph);
void books_member_left(struct live_graph *graph, struct live_member *member);

/* In the glitches that are kept already, too. */
void books_name_member(struct live_graph *graph, struct live_member *member, const char *name,
		       int pid);

/* OFFSET is from its cycle's start to its signal. */
void books_count_run(struct live_graph *graph, struct live_member *member, uint64_t offset,
		     uint64_t wait_ns, uint64_t busy_ns);
void books_count_cycle(struct live_graph *graph, uint64_t duration_ns, bool missed);
/* STEP is that of the member that lost the time. It and CULPRIT, who is to blame, may be NULL. */
void books_count_glitch(struct live_graph *graph, struct live_member *culprit,
			const struct kept_glitch *glitch, const struct kept_step *step);

/* With its name and usual times, for the caller to fill in. */
struct kept_step books_step_of(const struct live_member *member);

/* Whether a glitch of that size is among the worst, and so worth describing. */
bool books_would_keep(const struct books *books, uint64_t over_ns);

/* Appends books_step_of(MEMBER); NULL when out of memory. */
struct glitch_step *books_add_step(struct live_graph *graph, struct kept_glitch *glitch,
				   const struct live_member *member);

/* Gives GLITCH its chain, while the scheduler's log still has the time that the culprit LOST. */
void books_follow_culprit(struct live_graph *graph, struct kept_glitch *glitch,
			  const struct lost_time *lost);

/* Keeps a copy if it is among the worst, and frees its steps. */
void books_keep_glitch(struct live_graph *graph, struct kept_glitch *glitch);

#endif
