/* Which node signalled a PipeWire node at some time, and in which driver's graph. */
#ifndef SERVERS_PIPEWIRE_SIGNALS_H
#define SERVERS_PIPEWIRE_SIGNALS_H

#include "servers/pipewire_nodes.h"

bool pipewire_drives_at(const struct pipewire_node *node, uint64_t at);

/* Both give NULL if nothing tells. */
struct pipewire_node *pipewire_find_waker(const struct pipewire_nodes *nodes,
					  const struct pipewire_node *node, uint64_t at);
struct pipewire_node *pipewire_find_driver(const struct pipewire_nodes *nodes,
					   const struct pipewire_node *node,
					   struct pipewire_node *waker, uint64_t at);

#endif
