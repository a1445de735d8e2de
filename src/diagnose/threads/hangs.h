/* A thread that waits for one mutex, and was not seen to do anything else. */
#ifndef DIAGNOSE_THREADS_HANGS_H
#define DIAGNOSE_THREADS_HANGS_H

#include "diagnose/threads/troubles.h"

/* THREAD is hung. */
enum gravity explain_hang(struct problem *problem, const struct inquiry *inquiry,
			  const struct thread_activity *thread);

#endif
