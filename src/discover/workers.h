/* Which threads of a watch work for which: one that wakes another hands it work. */
#ifndef DISCOVER_WORKERS_H
#define DISCOVER_WORKERS_H

#include "discover/wait_pattern.h"

/* The thread with a clock of its own that wakes THREAD, directly or through others; or NULL. */
const struct thread_waits *pacer_of(const struct process_waits *waits,
				    const struct thread_waits *thread);

/* Whether THREAD wakes OTHER from one of its longer waits. */
bool hands_work_to(const struct thread_waits *thread, const struct thread_waits *other);

/* Whether WORKER is woken for most of PACER's cycles. */
bool works_each_cycle(const struct thread_waits *worker, const struct thread_waits *pacer);

/* The kind of futex wait in which THREAD spends all its idle time; no syscall if there is none. */
struct wait_identity idle_wait_of(const struct thread_waits *thread);

#endif
