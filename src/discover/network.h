/* A server's loop is woken by packets, which keep their sender's time and not its own. */
#ifndef DISCOVER_NETWORK_H
#define DISCOVER_NETWORK_H

#include "discover/wait_pattern.h"

/* Whether most of THREAD's wake-ups were to receive from the network, and not for a timer. */
bool serves_network(const struct process *process, const struct thread_waits *thread);

#endif
