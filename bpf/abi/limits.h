/*
 * This folder holds all that user space may know of the BPF programs. Times are CLOCK_MONOTONIC
 * nanoseconds. A pid or tid is the one that cbtrace sees, and a tgid is the kernel's own.
 */
#ifndef BPF_ABI_LIMITS_H
#define BPF_ABI_LIMITS_H

#ifndef __bpf__
#include <linux/types.h>
#endif

/* Powers of two: indexes are masked for the verifier. */
#define MAX_PROCESSES 1024
#define MAX_THREADS 512
#define MAX_FRAMES 32
#define MAX_CALLBACKS 1024
#define MAX_NODES 2048
#define MAX_STREAMS 2048
#define MAX_SITES 16384
#define MAX_EVENTS 128
#define MAX_CPUS 256 /* further ones share an entry of a table by CPU */
#define RING_BYTES (4 << 20)

#define NONE 0xffffffffU

#endif
