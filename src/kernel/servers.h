/* The audio servers whose graphs the programs follow. */
#ifndef KERNEL_SERVERS_H
#define KERNEL_SERVERS_H

#include "abi/graphs.h"
#include "kernel/load.h"

#include <stdint.h>

/* Adds or replaces it. TGID is from kernel_global_id. False if there is no room. */
bool kernel_set_server(struct kernel *kernel, uint32_t tgid, const struct server_entry *entry);
void kernel_remove_server(struct kernel *kernel, uint32_t tgid);

#endif
