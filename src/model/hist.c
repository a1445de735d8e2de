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

bool hist_merge(struct cbt_hist *into, const struct cbt_hist *from)
{
	hist_add_totals(into, from->count, from->min, from->max, from->sum);
	VEC_EACH(bin, &from->bins)
		if (!hist_add_bin(into, bin->value, bin->count))
			return false;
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
