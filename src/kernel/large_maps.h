/*
 * The kernel clears a map in one go, and unless it is fully preemptible it holds the core
 * meanwhile. That is brief, but for memory that a hypervisor has yet to find: 2 ms a megabyte.
 */
#ifndef KERNEL_LARGE_MAPS_H
#define KERNEL_LARGE_MAPS_H

#include <bpf/libbpf.h>

/* Has the memory for them found in small pieces, between which other threads can run. */
void warm_memory_for_maps(const struct bpf_object *object);

/*
 * Makes them ahead of the load, one by one, each with real-time threads sent elsewhere. That also
 * spares libbpf's copy of zeros into .bss, which the skeleton may then leave unmapped. A map that
 * cannot be made is left for the load to report. Returns the longest hold of a core, in ns.
 */
uint64_t make_large_maps(struct bpf_object *object, int priority);

#endif
