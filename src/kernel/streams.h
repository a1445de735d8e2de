/* The Pulse servers and sound cards whose streams the programs follow. */
#ifndef KERNEL_STREAMS_H
#define KERNEL_STREAMS_H

#include "abi/records.h"
#include "kernel/load.h"

#include <stdint.h>

/* TGID is from kernel_global_id. Each adds or replaces, and is false if there is no room. */
bool kernel_set_pulse_server(struct kernel *kernel, uint32_t tgid,
			     const struct pulse_server *server);
bool kernel_set_pulse_ring(struct kernel *kernel, uint32_t tgid, uint32_t slot,
			   const struct pulse_ring *ring);
void kernel_remove_pulse_ring(struct kernel *kernel, uint32_t tgid, uint32_t slot);
void kernel_remove_pulse_server(struct kernel *kernel, uint32_t tgid);

/* Learns ALSA's structs from the running kernel. False if it does not describe them. */
bool kernel_watch_cards(struct kernel *kernel);
/* Their module has gone, and the next may be another build. */
void kernel_forget_cards(struct kernel *kernel);

#endif
