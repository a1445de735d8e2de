/* PipeWire's nodes: the times in their activation records become the cycles of each driver. */
#ifndef SERVERS_PIPEWIRE_NODES_H
#define SERVERS_PIPEWIRE_NODES_H

#include "collect/graphs/cycles.h"
#include "servers/pipewire_names.h"

struct pipewire_node;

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
/* RECORD ends one reading of all the records. */
void pipewire_nodes_end_reading(struct pipewire_nodes *nodes,
				const struct graph_run_record *record);

void pipewire_nodes_vacate(struct pipewire_nodes *nodes, size_t slot);
/* After `names` has changed. */
void pipewire_nodes_rename(struct pipewire_nodes *nodes);

void pipewire_nodes_tick(struct pipewire_nodes *nodes, uint64_t now);
void pipewire_nodes_flush(struct pipewire_nodes *nodes);
void pipewire_nodes_close(struct pipewire_nodes *nodes);

#endif
