/* Reading what the programs have counted. */
#ifndef KERNEL_BANKS_H
#define KERNEL_BANKS_H

#include "abi/counters.h"
#include "abi/nodes.h"
#include "kernel/load.h"

#include <stdint.h>

/* CHUNKS is the pool to which the histograms refer. Streams come before the nodes. */
struct bank_reader {
	void (*stream)(void *context, uint32_t index, const struct stream *stream,
		       const struct stream_stats *stats, const struct chunk *chunks);
	void (*node)(void *context, uint32_t id, const struct node_stats *stats,
		     const struct chunk *chunks);
	void (*tally)(void *context, const struct tally_key *key, const struct tally *tally);
};

/* Returns the bank that no program writes to any more, which is to be emptied next. */
uint32_t kernel_switch_banks(struct kernel *kernel);
/* A stream that READER sees as STREAM_DRAINING is free afterwards. */
void kernel_empty_bank(struct kernel *kernel, uint32_t bank, const struct bank_reader *reader,
		       void *context);

/* False past the last node. One that is still being made is not ready, and has no counts. */
bool kernel_read_node(const struct kernel *kernel, uint32_t id, struct node_entry *entry);
uint64_t kernel_early_unmatched_end(const struct kernel *kernel);

void kernel_read_counters(const struct kernel *kernel, struct counters *counters);

/* How often the kernel has skipped a syscall's program, as it was already running on the CPU. */
uint64_t kernel_skipped_syscalls(const struct kernel *kernel);

#endif
