/* PipeWire's nodes as they come and go, with their names and their places in each graph. */
#ifndef SERVERS_PIPEWIRE_NODES_H
#define SERVERS_PIPEWIRE_NODES_H

#include "collect/graphs/cycles.h"
#include "servers/pipewire_names.h"

/* What a node is in one driver's graph. It may move to another's, and back. */
struct seat {
	struct pipewire_node *driver;
	struct live_member *member;
};

struct pipewire_node {
	struct activation_times times, seen; /* the latest, and those that have been worked on */
	struct activation_ids ids;
	uint64_t found_at;
	bool is_changed, has_left;
	struct node_name name; /* empty until it is known */

	VEC(struct seat) seats;
	struct pipewire_node *driver, *waker; /* the latest; either may be NULL */
	struct run_id run, last_run;	      /* the one under way, and the one before */
	bool is_in_run, was_asked_again;
	struct activation_times unended; /* a run that this reading has shown, without a finish */

	/* A driver's. */
	struct cycles cycles;
	uint64_t due, period, position, began_from, began_by;
};

/* Starts zeroed, but for the first three. */
struct pipewire_nodes {
	const struct server *server;
	const struct turns *turns;
	bool shares_our_pids;

	struct pipewire_node *slots[MAX_ACTIVATIONS]; /* as in BPF; NULL until it has sent times */
	uint64_t filled_at[MAX_ACTIVATIONS];	      /* when each slot got its record */
	VEC(struct pipewire_node *) all; /* with those that have left but still matter */
	VEC(struct pipewire_node *) changed, drivers;
	struct table names; /* of struct node_name */
	uint64_t asked_at;  /* for those names */
	bool made_sense;    /* some record had times that could be true */
	bool wants_links;   /* a glitch has been judged by them */
};

void pipewire_nodes_add(struct pipewire_nodes *nodes, const struct activation_record *record);
void pipewire_nodes_vacate(struct pipewire_nodes *nodes, size_t slot);
/* After `names` has changed. */
void pipewire_nodes_rename(struct pipewire_nodes *nodes);
/* Those that have left, once no open cycle has a run of theirs. */
void pipewire_nodes_forget_departed(struct pipewire_nodes *nodes);
/* Cycles that are still open are not counted. */
void pipewire_nodes_close(struct pipewire_nodes *nodes);

/* Each gives NULL for none. The second adds the member to DRIVER's graph if there is room. */
struct node_name *pipewire_name_of(const struct pipewire_nodes *nodes, uint32_t id);
struct live_member *pipewire_member_of(const struct pipewire_nodes *nodes,
				       struct pipewire_node *node, struct pipewire_node *driver);
struct run *pipewire_run_of(const struct pipewire_node *node);

#endif
