/* A thread beside a stream that lost its rhythm, while the callback stayed on time: starved. */
#ifndef DIAGNOSE_THREADS_FEEDERS_H
#define DIAGNOSE_THREADS_FEEDERS_H

#include "diagnose/threads/troubles.h"

enum gravity explain_feeder(struct problem *problem, const struct inquiry *inquiry,
			    const struct thread_activity *thread);

#endif
