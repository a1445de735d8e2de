/* A distribution: a sorted list of (value, count). A zeroed one is empty. */
#ifndef MODEL_HIST_H
#define MODEL_HIST_H

#include "base/vec.h"

#include <stdint.h>

struct hist_bin {
	uint64_t value, count;
};

/*
 * Count, min, max and sum are exact. A bin's value stands for a bucket, lies in the same power of
 * two as all of its members, and may fall a little outside min..max.
 */
struct cbt_hist {
	uint64_t count, min, max, sum;
	VEC(struct hist_bin) bins;
};

/* Those that return bool return false when out of memory. */

/* COUNT observations of exactly VALUE. */
bool hist_record(struct cbt_hist *hist, uint64_t value, uint64_t count);

/* For bucketed input: bins one by one, and the exact figures apart. */
bool hist_add_bin(struct cbt_hist *hist, uint64_t value, uint64_t count);
void hist_add_totals(struct cbt_hist *hist, uint64_t count, uint64_t min, uint64_t max,
		     uint64_t sum);

/* For many bins in any order: append them all, then sort once. */
bool hist_append_bin(struct cbt_hist *hist, uint64_t value, uint64_t count);
void hist_sort_bins(struct cbt_hist *hist);

bool hist_merge(struct cbt_hist *into, const struct cbt_hist *from);
void hist_free(struct cbt_hist *hist);

/* Walking down from the slowest, where the count first reaches 100 - PERCENT; within min..max. */
uint64_t hist_percentile(const struct cbt_hist *hist, double percent);

/* How many lie below LIMIT, by the bins' values. */
uint64_t hist_count_below(const struct cbt_hist *hist, uint64_t limit);

#endif
