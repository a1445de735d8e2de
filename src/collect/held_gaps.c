#include "collect/held_gaps.h"

#include "base/clock.h"

/* A new period shows within so many calls and so much time. */
#define DECIDING_GAPS 32
#define DECIDING_NS (SECOND / 2)
#define LONGEST_WAIT_NS (2 * SECOND) /* for the next call */

bool held_gaps_add(struct held_gaps *held, const struct stream_stats *stats,
		   const struct cbt_hist *intervals, uint64_t period)
{
	bool stored = true;

	if (stats->calls)
		held->counted_until = stats->last_end;
	if (!stats->gaps)
		return true;
	if (!held->count)
		held->first_at = stats->last_end;
	if (!held->count || stats->gap_limit < held->limit) {
		held->limit = stats->gap_limit;
		held->period = period;
	}
	held->count += stats->gaps;
	VEC_EACH(bin, &intervals->bins)
		if (bin->value > held->limit)
			stored &= hist_record(&held->silences, bin->value, bin->count);
	return stored;
}

bool held_gaps_add_record(struct held_gaps *held, const struct kept_call *record)
{
	return VEC_APPEND(&held->records, record, 1);
}

static uint64_t end_of(const struct kept_call *gap)
{
	return gap->record.timing.start + gap->record.timing.ns;
}

/* It slept in its loop, and not on a lock, until its own process started the stream again. */
static bool was_resumed(const struct kept_call *gap)
{
	const struct episode *wait = &gap->record.episode;

	return wait->part == PART_BLOCKED && wait->ns > gap->record.timing.gap_ns / 2 &&
	       wait->detail < DETAIL_FUTEX && wait->culprit.known &&
	       wait->culprit.pid == gap->record.self.pid;
}

void held_gaps_release(struct held_gaps *held, struct results *results)
{
	const struct gap_ruling *ruling = &held->ruling;
	bool has_slowed = held->count && ruling->longest_silence > held->limit + held->limit / 8;
	uint64_t count = held->count, recorded = 0, resumed = 0;

	if (has_slowed)
		count = held->silences.count -
			hist_count_below(&held->silences, ruling->longest_silence);
	VEC_EACH(gap, &held->records) {
		if (end_of(gap) > held->counted_until || ruling->was_paused ||
		    (has_slowed &&
		     gap->record.timing.gap_ns + held->period <= ruling->longest_silence))
			continue;
		if (ruling->resumes_by_wake && was_resumed(gap)) {
			resumed++;
			continue;
		}
		recorded++;
		RESULTS_EACH(accumulator, results)
			accumulator_add_call(accumulator, gap);
	}
	count = count > recorded + resumed ? count - resumed : recorded;
	count = count < held->count ? count : held->count;
	if (count && !ruling->was_paused)
		RESULTS_EACH(accumulator, results)
			accumulator_add_counts(accumulator, held->node,
					       &(struct node){ .gaps = count });
	VEC_KEEP(gap, &held->records, end_of(gap) > held->counted_until);
	hist_free(&held->silences);
	held->silences = (struct cbt_hist){ 0 };
	held->count = 0;
}

bool held_gaps_expire(struct held_gaps *held, struct results *results, uint64_t now)
{
	uint64_t latest = held->counted_until;

	VEC_EACH(gap, &held->records)
		latest = end_of(gap) > latest ? end_of(gap) : latest;
	if (!results->run->running_since || now > latest + LONGEST_WAIT_NS) {
		held->counted_until = latest;
		held_gaps_release(held, results);
	} else if (held->count >= DECIDING_GAPS && now > held->first_at + DECIDING_NS) {
		held_gaps_release(held, results);
	}
	return held->count || held->records.count;
}

void held_gaps_free(struct held_gaps *held)
{
	hist_free(&held->silences);
	VEC_FREE(&held->records);
}
