#include "in_memory.h"
#include "rich_snapshot.h"

#define VALUES 1000

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void assert_describes(const struct cbt_hist *hist, const uint64_t *sorted, size_t count)
{
	uint64_t sum = 0;
	size_t at = 0;

	VEC_EACH(bin, &hist->bins) {
		assert_int_equal(hist_count_below(hist, bin->value), at);
		for (uint64_t i = 0; i < bin->count; i++, sum += bin->value)
			assert_int_equal(sorted[at++], bin->value);
	}
	assert_int_equal(at, count);
	assert_int_equal(hist->count, count);
	assert_int_equal(hist->sum, sum);
	assert_int_equal(hist->min, sorted[0]);
	assert_int_equal(hist->max, sorted[count - 1]);
	assert_int_equal(hist_percentile(hist, 50), sorted[count - (count + 1) / 2]);
	assert_int_equal(hist_percentile(hist, 99), sorted[count - (count + 99) / 100]);
	assert_int_equal(hist_percentile(hist, 99.9), sorted[count - 1]);
}

static void any_split_of_any_values_merges_into_their_sorted_list(void **state)
{
	uint64_t values[VALUES];

	(void)state;
	for (uint64_t seed = 1; seed <= 200; seed++) {
		uint64_t random = seed;
		size_t count = 1 + next_random(&random) % VALUES;
		struct cbt_hist parts[4] = { 0 }, merged = { 0 }, appended = { 0 };

		for (size_t i = 0; i < count; i++) {
			values[i] = next_random(&random) >> (seed % 31);
			hist_record(&parts[next_random(&random) % (1 + seed % 4)], values[i], 1);
			hist_add_totals(&appended, 1, values[i], values[i], values[i]);
			hist_append_bin(&appended, values[i], 1);
		}
		for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
			assert_true(hist_merge(&merged, &parts[i]));
			hist_free(&parts[i]);
		}
		hist_sort_bins(&appended);
		qsort(values, count, sizeof(values[0]), compare_values);
		assert_describes(&merged, values, count);
		assert_describes(&appended, values, count);
		hist_free(&merged);
		hist_free(&appended);
	}
}

static void a_series_stays_small_and_keeps_each_call_in_its_bin(void **state)
{
	uint64_t random = 1, times[VALUES], counts[SERIES_MAX_BINS] = { 0 };
	struct series series = { 0 };

	(void)state;
	for (size_t i = 0; i < VALUES; i++) {
		times[i] = next_random(&random) * i;
		assert_true(series_add(&series, times[i], &(struct series_bin){ .count = 1 }));
		assert_uint_in_range(series.bins.count, 1, SERIES_MAX_BINS);
	}
	for (size_t i = 0; i < VALUES; i++)
		counts[times[i] / series.bin_ns]++;
	for (size_t i = 0; i < series.bins.count; i++)
		assert_int_equal(series.bins.items[i].count, counts[i]);
	VEC_FREE(&series.bins);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_split_of_any_values_merges_into_their_sorted_list),
		cmocka_unit_test(a_series_stays_small_and_keeps_each_call_in_its_bin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
