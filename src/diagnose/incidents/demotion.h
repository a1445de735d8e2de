/* Who took a thread's real-time policy away. */
#ifndef DIAGNOSE_INCIDENTS_DEMOTION_H
#define DIAGNOSE_INCIDENTS_DEMOTION_H

#include "diagnose/problem.h"

/* The latest loss of that thread's policy before AT_NS, or NULL. */
const struct incident *find_demotion(const struct cbt_snapshot *snapshot, int tid, int64_t at_ns);

/* Says so in a no_realtime problem whose thread had lost its policy before AT_NS. */
void tell_of_demotion(struct problem *problem, const struct stall *stall, int64_t at_ns);

#endif
