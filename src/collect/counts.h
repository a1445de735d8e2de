/* BPF's counters in the model's terms. Each function returns false when out of memory. */
#ifndef COLLECT_COUNTS_H
#define COLLECT_COUNTS_H

#include "abi/records.h"
#include "model/snapshot.h"

/* What a tally adds up to. */
struct total {
	uint64_t count, blocked, errors, blocked_ns, bytes;
	uint64_t first_at;
	struct cbt_hist duration;
	bool closed; /* a client */
};

/* The first two add to COARSE the values that BPF had no bucket for. */
bool counts_read_hist(const struct fine_hist *from, const struct chunk *chunks,
		      struct cbt_hist *hist, uint64_t *coarse);
bool counts_read_node(const struct node_stats *stats, const struct chunk *chunks,
		      struct node *counts, uint64_t *coarse);
bool counts_read_delay(const struct delay_record *delay, struct node *counts);
bool counts_read_tally(const struct tally *tally, struct total *total);

#endif
