/* The times in PipeWire's activation records become the cycles of each driver. */
#ifndef SERVERS_PIPEWIRE_RUNS_H
#define SERVERS_PIPEWIRE_RUNS_H

#include "servers/pipewire_nodes.h"

/* RECORD ends one reading of all the records. */
void pipewire_runs_end_reading(struct pipewire_nodes *nodes, const struct graph_run_record *record);

/* NODE, which may be NULL, left the graph at that time. */
void pipewire_runs_cut_off(struct pipewire_node *node, uint64_t at);

void pipewire_runs_tick(struct pipewire_nodes *nodes, uint64_t now);
void pipewire_runs_flush(struct pipewire_nodes *nodes);

#endif
