/* A wait that never ends has no waker, but a glibc mutex records its owner. */
#ifndef PROCESS_MUTEXES_H
#define PROCESS_MUTEXES_H

#include "process/threads.h"

/*
 * The holder of the mutex that TID sleeps on or, if that one sleeps on another, the last holder.
 * False for any other wait, and if the owner is no thread of the process by our numbering.
 */
bool process_find_mutex_holder(const struct process *process, pid_t tid,
			       struct process_thread *holder);

#endif
