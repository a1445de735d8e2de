/* A callback that shares its work among real-time workers has to wake them and wait for them. */
#ifndef DIAGNOSE_THREADS_HANDOVERS_H
#define DIAGNOSE_THREADS_HANDOVERS_H

#include "model/totals.h"

/* Whether NODE is the root of a thread that does part of another thread's cycle. */
bool is_worker(const struct cbt_snapshot *snapshot, const struct node *node);

/* Whether TOTAL, of one root, is only that waking and waiting, and so no unsafe work. */
bool is_handover(const struct cbt_snapshot *snapshot, const struct total *total);

#endif
