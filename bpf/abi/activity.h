/* How each thread of a traced process spends its time, whether or not it runs a callback. */
#ifndef BPF_ABI_ACTIVITY_H
#define BPF_ABI_ACTIVITY_H

#include "abi/limits.h"

#define MAX_ACTIVITIES 2048

/* A round begins when the thread is woken in its main wait, the one where it sleeps most. */
struct activity_counts {
	__u64 ns, cpu_ns, ready_ns;
	__u64 steady_ns; /* the sum of the steady rounds */
	__u32 rounds;
	__u32 steady_rounds; /* about as long as the one before */
	__u32 waker, wakes;  /* the thread of its process that began most rounds, and how many */
	__u32 main_wait;     /* the syscall + 1 */
};

/* The thread took unusually long to come back to its main wait. */
struct absence {
	__u64 start, ns, cpu_ns, ready_ns;
	__u64 resumed_at; /* when it last got a core */
	__u32 waker;	  /* or 0 */
	/* What its semaphore had counted at most, and the usual rounds that had passed by then. */
	__u32 requests, requests_due;
};

#endif
