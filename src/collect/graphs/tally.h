/* What is noted of every glitch, kept or not: its count by culprit and cause, and its event. */
#ifndef COLLECT_GRAPHS_TALLY_H
#define COLLECT_GRAPHS_TALLY_H

#include "collect/graphs/books.h"

/* For --events. It points only to what never changes, so any thread can make its text. */
struct glitch_event {
	enum server_kind server;
	char graph[MEMBER_NAME_SIZE];
	struct glitch glitch;  /* without a path or a chain; on BPF's clock */
	struct kept_step step; /* its member is 0 if there is none */
	enum xrun_cause cause;
	const struct known_stack *stack;
	char holder[16]; /* of the core that it waited for, or empty */
};

/* The arguments are those of books_count_glitch. */
void tally_glitch(struct live_graph *graph, struct live_member *culprit,
		  const struct kept_glitch *kept, const struct kept_step *step);
/* Gives the member's xruns its name for good. Call it as late as may be: names come slowly. */
void tally_member(struct live_graph *graph, struct live_member *member);

#endif
