#include "collect/counts.h"

_Static_assert((int)PART_WAKEUP == (int)CAUSE_WAKEUP && (int)PARTS == (int)CAUSE_GAP,
	       "parts are causes");
_Static_assert((int)HIST_WAKEUP == (int)CBT_HIST_WAKEUP && (int)HIST_UNBROKEN == NODE_HIST_COUNT,
	       "the histograms are in one order");

static uint64_t middle_of_bucket(unsigned octave, unsigned bucket)
{
	if (!octave)
		return bucket;
	return ((uint64_t)(CHUNK_BUCKETS + bucket) << (octave - 1)) + (1ULL << (octave - 1)) / 2;
}

/* Into the bin that BPF has counted it in. */
static bool record_like_bpf(struct cbt_hist *hist, uint64_t value)
{
	unsigned octave = value < CHUNK_BUCKETS ? 0 : 64 - __builtin_clzll(value) - SUB_BUCKET_BITS;

	hist_add_totals(hist, 1, value, value, value);
	return hist_add_bin(
		hist,
		middle_of_bucket(octave, (value >> (octave ? octave - 1 : 0)) % CHUNK_BUCKETS), 1);
}

bool counts_read_delay(const struct delay_record *delay, struct node *counts)
{
	counts->excused.late = delay->made_late;
	for (int i = 0; i < NODE_HIST_COUNT; i++) {
		uint64_t measured = delay->measured[i], ours = delay->ours[i];
		struct excuse *excuse;

		/* A difference of two totals may be a little below zero. */
		if ((int64_t)measured <= 0 || (int64_t)ours <= 0)
			continue;
		excuse = excuse_for(&counts->excused, i);
		if (!excuse || !record_like_bpf(&excuse->measured, measured) ||
		    !record_like_bpf(&excuse->without_tracer,
				     ours < measured ? measured - ours : 0))
			return false;
	}
	return true;
}

static void add_extremes(struct cbt_hist *hist, uint64_t count, const struct extremes *extremes)
{
	hist_add_totals(hist, count, ~extremes->inverted_min, extremes->max, extremes->sum);
}

bool counts_read_hist(const struct fine_hist *from, const struct chunk *chunks,
		      struct cbt_hist *hist, uint64_t *coarse)
{
	uint64_t count = from->spilled;
	bool enough_memory = true;

	for (unsigned octave = 0; octave < OCTAVES; octave++) {
		for (unsigned bucket = 0; from->chunks[octave] && bucket < CHUNK_BUCKETS;
		     bucket++) {
			uint32_t hits = chunks[from->chunks[octave] - 1].counts[bucket];

			count += hits;
			if (hits)
				enough_memory &=
					hist_add_bin(hist, middle_of_bucket(octave, bucket), hits);
		}
	}
	add_extremes(hist, count, &from->extremes);
	*coarse += from->spilled;
	return enough_memory &&
	       (!from->spilled || hist_add_bin(hist, hist->sum / count, from->spilled));
}

bool counts_read_node(const struct node_stats *stats, const struct chunk *chunks,
		      struct node *counts, uint64_t *coarse)
{
	struct cbt_hist unbroken = { 0 };
	struct cbt_hist *hists[NODE_HISTS] = {
		[HIST_DURATION] = &counts->duration,   [HIST_ONCPU] = &counts->oncpu,
		[HIST_OFFCPU] = &counts->offcpu_count, [HIST_INTERVAL] = &counts->interval,
		[HIST_WAKEUP] = &counts->wakeup,       [HIST_UNBROKEN] = &unbroken,
	};
	bool enough_memory = true;

	counts->abandoned = stats->abandoned;
	counts->untimed = stats->untimed;
	counts->untimed_audited = stats->untimed_audited;
	counts->gaps = stats->gaps;
	counts->migrations = stats->migrations;
	counts->blocked_ns = stats->blocked_ns;
	counts->bytes = stats->bytes;
	counts->shares = (struct period_shares){ true, stats->below_period, stats->under_band,
						 stats->over_band };
	for (int part = 0; part < PARTS; part++) {
		counts->late_by_cause[part] = stats->late[part];
		counts->late += stats->late[part];
	}
	for (int i = 0; i < NODE_HISTS; i++)
		enough_memory &= counts_read_hist(&stats->hists[i], chunks, hists[i], coarse);
	if (unbroken.count)
		enough_memory &= hist_merge(&counts->duration, &unbroken) &&
				 hist_merge(&counts->oncpu, &unbroken) &&
				 hist_record(&counts->offcpu_count, 0, unbroken.count);
	hist_free(&unbroken);
	return enough_memory;
}

bool counts_read_tally(const struct tally *tally, struct total *total)
{
	uint64_t timed = 0;

	*total = (struct total){ .count = tally->count,
				 .blocked = tally->blocked,
				 .errors = tally->errors,
				 .blocked_ns = tally->blocked_ns,
				 .bytes = tally->bytes,
				 .first_at = tally->first_at };
	for (unsigned row = 0; row < LOG2_ROWS; row++) {
		timed += tally->rows[row];
		if (!hist_add_bin(&total->duration, row < 2 ? row : 3ULL << (row - 2),
				  tally->rows[row]))
			return false;
	}
	add_extremes(&total->duration, timed, &tally->extremes);
	return true;
}
