/* Histograms that several CPUs may add to at once. */
#include "calls/calls.h"

/* Each failed attempt means that another CPU raised it, so a few are enough. */
#define RAISE_ATTEMPTS 8

MAP(chunks, ARRAY, __u32, struct chunk, 2 * MAX_CHUNKS, BPF_F_MMAPABLE);
MAP(tallies0, HASH, struct tally_key, struct tally, MAX_TALLIES, 0);
MAP(tallies1, HASH, struct tally_key, struct tally, MAX_TALLIES, 0);

struct banks banks = { 0 };
static struct tally blank_tally;

/* Without branches, which the verifier would have to follow one by one. */
static __always_inline __u32 highest_bit(__u64 value)
{
	__u32 bit = 0;

#pragma unroll
	for (__u32 width = 32; width; width /= 2) {
		__u64 upper = value >> width;
		__u64 shift;

		upper = -upper;
		asm volatile("" : "+r"(upper));
		shift = (upper >> 63) * width;
		value >>= shift;
		bit += shift;
	}
	return bit;
}

static __always_inline __u64 clamp_value(__u64 value)
{
	return value >> (LARGEST_BIT + 1) ? (1ULL << (LARGEST_BIT + 1)) - 1 : value;
}

GLOBAL int raise_to(__u64 *limit, __u64 value)
{
	for (int i = 0; limit && i < RAISE_ATTEMPTS; i++) {
		__u64 seen = ONCE(*limit);

		if (seen >= value || SWAP(*limit, seen, value))
			break;
	}
	return 0;
}

static __always_inline void add_to_extremes(struct extremes *extremes, __u64 value)
{
	if (value)
		ADD(extremes->sum, value);
	if (value > extremes->max)
		raise_to(&extremes->max, value);
	if (~value > extremes->inverted_min)
		raise_to(&extremes->inverted_min, ~value);
}

GLOBAL int add_to_hist(struct fine_hist *hist, __u32 bank, __u64 value)
{
	__u64 bucket = clamp_value(value), octave = 0;
	struct chunk *chunk;
	__u32 index;

	if (!hist)
		return 0;
	add_to_extremes(&hist->extremes, value);
	if (bucket >= CHUNK_BUCKETS) {
		octave = highest_bit(bucket) - SUB_BUCKET_BITS + 1;
		bucket >>= octave - 1;
	}
	asm volatile("" : "+r"(octave));
	if (octave >= OCTAVES)
		return 0;
	index = hist->chunks[octave];
	if (!index) {
		__u32 fresh = ADD(AT(banks.chunks_used, bank), 1) + 1;

		if (fresh > MAX_CHUNKS) {
			ADD(hist->spilled, 1);
			return 0;
		}
		index = __sync_val_compare_and_swap(&hist->chunks[octave], 0, fresh);
		if (!index)
			index = fresh;
	}
	index += bank * MAX_CHUNKS - 1;
	chunk = bpf_map_lookup_elem(&chunks, &index);
	if (chunk)
		ADD(AT(chunk->counts, bucket), 1);
	return 0;
}

static __always_inline struct tally *find_tally(void *map, __u32 bank, const struct tally_key *key)
{
	struct tally *tally = bpf_map_lookup_elem(map, key);
	bool is_row = key->type >= TALLY_LEAF && key->what != NONE;

	if (tally)
		return tally;
	/* Keys, clients and addresses have no bound: they must leave room for findings. */
	if (is_row && ADD(AT(banks.rows_used, bank), 1) >= MAX_TALLIES / 2)
		return NULL;
	AT(banks.has_tallies, bank) = true;
	bpf_map_update_elem(map, key, &blank_tally, BPF_NOEXIST);
	tally = bpf_map_lookup_elem(map, key);
	if (tally)
		tally->first_at = bpf_ktime_get_ns();
	return tally;
}

static __always_inline int add_measure(struct tally *tally, const struct measure *measure)
{
	__u64 row;

	ADD(tally->count, measure->counted);
	if (measure->failed)
		ADD(tally->errors, 1);
	if (measure->bytes)
		ADD(tally->bytes, measure->bytes);
	if (measure->blocked)
		ADD(tally->blocked, 1);
	if (measure->blocked_ns)
		ADD(tally->blocked_ns, measure->blocked_ns);
	if (!measure->timed)
		return 0;
	add_to_extremes(&tally->extremes, measure->ns);
	row = measure->ns ? highest_bit(clamp_value(measure->ns)) + 1 : 0;
	asm volatile("" : "+r"(row));
	if (row < LOG2_ROWS)
		ADD(tally->rows[row], 1);
	return 0;
}

GLOBAL int add_to_tally(const struct tally_key *key, const struct measure *measure, __u32 bank)
{
	struct tally_key copy; /* 6.1 takes a map's key only from the stack or from a map */
	struct tally *tally;

	if (!key || !measure)
		return -1;
	copy = *key;
	tally = bank ? find_tally(&tallies1, 1, &copy) : find_tally(&tallies0, 0, &copy);
	if (tally)
		add_measure(tally, measure);
	return tally ? 0 : -1;
}
