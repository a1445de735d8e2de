/* Which processes and threads are traced. Both sides add them; BPF removes those that exit. */
#ifndef BPF_ABI_PROCESSES_H
#define BPF_ABI_PROCESSES_H

#include "abi/limits.h"

struct process_entry {
	__u32 pid;
	__u32 serial;	  /* tells it from a later process with the same id */
	__u32 generation; /* a new one for each exec */
	__u32 thread_changes;
	__u32 announce_on_return; /* newly forked */
};

#define PROCESS_FILTER_SIZE 1024
#define THREAD_FILTER_SIZE 8192

/* How many map entries have an id of each remainder, so that a stranger costs no look-up. */
struct filters {
	__u32 processes[PROCESS_FILTER_SIZE], threads[THREAD_FILTER_SIZE];
};

#define WAITS_PER_WATCH 256

struct wait_key {
	__u64 object, sp;
	__u32 syscall, operation;
};

enum calling {
	CALLING_NONE,
	CALLING_CYCLES,
	CALLING_BLOCKING_CYCLES,
	CALLING_BURSTS
};

/* The callback whose calls a thread's waits open and close. */
struct choice {
	struct wait_key wait;
	__u32 callback, calling;
	__u32 by_name; /* BPF chose it, for as long as the thread keeps its name */
};

/* What the task iterator writes for each thread. */
struct listed_thread {
	__u32 visible, global; /* its ids */
	__u32 stop;	       /* the type of incident that it is in, or INCIDENT_TYPES */
};

#endif
