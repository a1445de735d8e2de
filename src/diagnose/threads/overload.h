/* What cannot keep up at all: overload, and no_realtime for a thread that is starved of CPU. */
#ifndef DIAGNOSE_THREADS_OVERLOAD_H
#define DIAGNOSE_THREADS_OVERLOAD_H

#include "diagnose/threads/troubles.h"

/* A callback whose calls are mostly late. */
bool explain_overload(struct problem *problem, const struct stall *stall);

/* A thread that is never idle, though no late call shows it. */
enum gravity explain_saturation(struct problem *problem, const struct inquiry *inquiry,
				const struct thread_activity *thread);

#endif
