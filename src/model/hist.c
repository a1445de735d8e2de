#include "model/hist.h"

#include <math.h>
#include <string.h>

void hist_add_totals(struct cbt_hist *hist, uint64_t count, uint64_t min, uint64_t max,
		     uint64_t sum)
{
	if (!count)
		return;
	if (!hist->count || min < hist->min)
		hist->min = min;
	if (max > hist->max)
		hist->max = max;
	hist->count += count;
	hist->sum += sum;
}

bool hist_add_bin(struct cbt_hist *hist, uint64_t value, uint64_t count)
{
	size_t low = 0, high = hist->bins.count;
	struct hist_bin *bin;

	if (!count)
		return true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (hist->bins.items[middle].value < value)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < hist->bins.count && hist->bins.items[low].value == value) {
		hist->bins.items[low].count += count;
		return true;
	}
	if (!VEC_ADD(&hist->bins))
		return false;
	bin = &hist->bins.items[low];
	memmove(bin + 1, bin, (hist->bins.count - 1 - low) * sizeof(*bin));
	*bin = (struct hist_bin){ value, count };
	return true;
}

bool hist_record(struct cbt_hist *hist, uint64_t value, uint64_t count)
{
	hist_add_totals(hist, count, value, value, value * count);
	return hist_add_bin(hist, value, count);
}

bool hist_append_bin(struct cbt_hist *hist, uint64_t value, uint64_t count)
{
	struct hist_bin *bin = count ? VEC_ADD(&hist->bins) : NULL;

	if (bin)
		*bin = (struct hist_bin){ value, count };
	return bin || !count;
}

static int compare_bins(const void *first, const void *second)
{
	const struct hist_bin *a = first, *b = second;

	return COMPARE(a->value, b->value);
}

static void join_equal_bins(struct cbt_hist *hist)
{
	size_t count = 0;

	VEC_EACH(bin, &hist->bins) {
		if (count && hist->bins.items[count - 1].value == bin->value)
			hist->bins.items[count - 1].count += bin->count;
		else
			hist->bins.items[count++] = *bin;
	}
	hist->bins.count = count;
}

void hist_sort_bins(struct cbt_hist *hist)
{
	VEC_SORT(&hist->bins, compare_bins);
	join_equal_bins(hist);
}

bool hist_merge(struct cbt_hist *into, const struct cbt_hist *from)
{
	size_t ours = into->bins.count, theirs = from->bins.count;

	hist_add_totals(into, from->count, from->min, from->max, from->sum);
	while (into->bins.count < ours + theirs) {
		if (!VEC_ADD(&into->bins)) {
			into->bins.count = ours;
			return false;
		}
	}
	/* From the top down, into the room just made. */
	while (theirs) {
		struct hist_bin *bins = into->bins.items, *to = &bins[ours + theirs - 1];

		if (ours && bins[ours - 1].value > from->bins.items[theirs - 1].value)
			*to = bins[--ours];
		else
			*to = from->bins.items[--theirs];
	}
	join_equal_bins(into);
	return true;
}

void hist_free(struct cbt_hist *hist)
{
	VEC_FREE(&hist->bins);
	*hist = (struct cbt_hist){ 0 };
}

uint64_t hist_percentile(const struct cbt_hist *hist, double percent)
{
	/* In millionths, so that 99.9 of 1000 calls is exactly one call. */
	__uint128_t goal = (__uint128_t)hist->count * (uint64_t)llround((100 - percent) * 1e4);
	uint64_t seen = 0;

	for (size_t i = hist->bins.count; i--;) {
		uint64_t value = hist->bins.items[i].value;

		seen += hist->bins.items[i].count;
		if ((__uint128_t)seen * 1000000 < goal)
			continue;
		if (seen == 1 || !goal || value > hist->max)
			return hist->max;
		return value < hist->min ? hist->min : value;
	}
	return hist->min;
}

uint64_t hist_count_below(const struct cbt_hist *hist, uint64_t limit)
{
	uint64_t count = 0;

	if (hist->max < limit)
		return hist->count;
	if (hist->min >= limit)
		return 0;
	VEC_EACH(bin, &hist->bins)
		if (bin->value < limit)
			count += bin->count;
	return count;
}
