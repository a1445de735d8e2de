/* A limit on CPU time kept a ready thread waiting: cpu_quota, rt_throttling. */
#ifndef DIAGNOSE_INCIDENTS_THROTTLING_H
#define DIAGNOSE_INCIDENTS_THROTTLING_H

#include "diagnose/problem.h"

bool explain_throttling(struct problem *problem, const struct stall *stall);

/* Whether a quota on its process is why THREAD waits for a core so much. STALL needs no call. */
bool explain_held_process(struct problem *problem, const struct stall *stall,
			  const struct thread_activity *thread);

#endif
