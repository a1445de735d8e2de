/* The audio servers whose graphs are watched, and what the programs tell of them. */
#ifndef BPF_ABI_GRAPHS_H
#define BPF_ABI_GRAPHS_H

#include "abi/limits.h"

#define MAX_SERVERS 64
#define MAX_GRAPH_THREADS 2048
#define MAX_ACTIVATIONS 1024 /* of one server */
#define KNOWN_DRIVERS 8

/* Where a graph's threads sleep between cycles. */
enum home_wait {
	HOME_FUTEX = 1, /* at the start of a page */
	HOME_EPOLL
};

/* A server, by its tgid. What each switch needs comes first, in one cache line. */
struct server_entry {
	/* User space writes these, and the activations. */
	__u32 pid, home;
	__u32 activation_count;

	__u32 names_drivers; /* in its records, as the newer versions do */
	__u64 read_at;
	__u16 drivers[KNOWN_DRIVERS], next_driver; /* the index of each, plus one */

	__u64 activations[MAX_ACTIVATIONS]; /* the addresses of PipeWire's records; 0 for none */
	__u64 last[MAX_ACTIVATIONS];	    /* the sum of each one's times, as last sent */
};

/* Places in PipeWire's activation record. None has moved from 0.3.48 to 1.6. */
#define ACTIVATION_BYTES 2312
#define ACTIVATION_TIMES 32
#define ACTIVATION_IDS 552
#define ACTIVATION_ASYNC 2
#define ACTIVATION_CLOCK_FREEWHEELS 1

struct activation_times {
	__u64 signal, awake, finish;
};

struct activation_ids {
	__u32 driver, flags; /* both are 0 in the older versions */
	__u32 clock_flags, node;
	char clock_name[64];
	__u64 due; /* this and the rest only in a driver's */
	__u32 rate_numerator, rate;
	__u64 position, quantum;
};

#endif
