/* Weak, so that the linker keeps one of each. What the programs add to is preallocated. */
#ifndef BPF_MAPS_H
#define BPF_MAPS_H

#include "shared.h"

#define MAP(name, map_type, key_type, value_type, entries, flags)                                  \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##map_type);                                             \
		__uint(key_size, sizeof(key_type));                                                \
		__uint(value_size, sizeof(value_type));                                            \
		__uint(max_entries, entries);                                                      \
		__uint(map_flags, flags);                                                          \
	} name __weak SEC(".maps")

struct pointer_key {
	__u64 pointer;
	__u32 pid, unused;
};

struct client {
	__u32 serial, closed;
};

#define HOLDERS 4
#define STAND_INS 8

struct holder {
	__u64 start, end;
	struct who who;
};

struct cpu {
	__u64 running_since;
	__u32 hard_irq, soft_irq, soft_irq_tid, next_holder;
	struct holder holders[HOLDERS]; /* the latest long runs */
};

MAP(processes, HASH, __u32, struct process_entry, MAX_PROCESSES, 0);
MAP(threads, HASH, __u32, struct thread, MAX_THREADS, 0);
MAP(stand_ins, ARRAY, __u32, struct thread, STAND_INS, 0);
MAP(choices, HASH, __u32, struct choice, 2 * MAX_THREADS, 0);
MAP(spared_threads, HASH, __u32, __u32, MAX_THREADS, 0); /* those without breakpoints */
MAP(cpus, PERCPU_ARRAY, __u32, struct cpu, 1, 0);
MAP(sites, ARRAY, __u32, struct site, MAX_SITES, 0);
MAP(callers, HASH, struct caller_key, __u32, 4096, 0); /* nonzero once the site is probed */

MAP(node_ids, HASH, struct node_key, __u32, MAX_NODES, 0);
MAP(paths, LRU_HASH, struct node_key, struct node_path, 16384, 0);
MAP(scope_periods, HASH, struct pointer_key, __u64, 256, 0);
MAP(clients, LRU_HASH, struct pointer_key, struct client, 8192, 0);

MAP(node_stats, ARRAY, __u32, struct node_stats, 2 * MAX_NODES, BPF_F_MMAPABLE);
MAP(chunks, ARRAY, __u32, struct chunk, 2 * MAX_CHUNKS, BPF_F_MMAPABLE);
MAP(tallies0, HASH, struct tally_key, struct tally, MAX_TALLIES, 0);
MAP(tallies1, HASH, struct tally_key, struct tally, MAX_TALLIES, 0);

MAP(steps, ARRAY, __u32, struct step, MAX_STEPS, 0);
MAP(branches, HASH, struct branch_key, __u32, 65536, BPF_F_NO_PREALLOC);
MAP(tickets, LRU_HASH, __u64, __u32, 4096, 0); /* by fingerprint */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} ring __weak SEC(".maps");

#endif
