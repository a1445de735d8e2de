#include "model/node.h"

#include <string.h>

uint64_t node_count(const struct node *node)
{
	return node->duration.count + node->abandoned + node->untimed + node->in_flight;
}

bool node_is_named_by_address(const struct node *node)
{
	const char *text = node->instance;

	return text && !strncmp(text, "0x", 2) && !text[2 + strspn(text + 2, "0123456789abcdef")];
}

void node_free(struct node *node)
{
	hist_free(&node->duration);
	hist_free(&node->oncpu);
	hist_free(&node->offcpu_count);
	hist_free(&node->interval);
	hist_free(&node->wakeup);
	VEC_EACH(row, &node->by_key)
		hist_free(&row->duration);
	VEC_EACH(row, &node->by_client)
		hist_free(&row->duration);
	VEC_FREE(&node->by_key);
	VEC_FREE(&node->by_client);
	VEC_FREE(&node->series.bins);
	VEC_FREE(&node->periods);
	excuses_free(&node->excused);
}

bool period_is_near(uint64_t value, uint64_t period)
{
	return value >= period - period / 4 && value <= period + period / 4;
}

void period_group_add(struct period_group *group, const struct period_group *calls)
{
	if (calls->count > group->count)
		group->period_ns = calls->period_ns;
	group->count += calls->count;
	group->sum_ns += calls->sum_ns;
	if (calls->max_ns > group->max_ns)
		group->max_ns = calls->max_ns;
}

bool node_add_period_group(struct node *node, const struct period_group *calls)
{
	struct period_group *found = NULL;

	VEC_EACH(group, &node->periods)
		if (period_is_near(calls->period_ns, group->period_ns))
			found = group;
	found = found ?: VEC_ADD(&node->periods);
	if (found)
		period_group_add(found, calls);
	return found;
}

size_t node_period_count(const struct node *node)
{
	return node->periods.count ?: 1;
}

struct period_group node_period(const struct node *node, size_t index)
{
	const struct cbt_hist *time = &node->duration;

	if (node->periods.count)
		return node->periods.items[index];
	return (struct period_group){ node->period_ns, time->count, time->sum, time->max };
}

static bool has_times(const struct node *node)
{
	return node->duration.count || node->interval.count;
}

/* Shares stay exact only if each side that has calls counted them. */
static void add_shares(struct node *into, const struct node *from)
{
	if (has_times(from))
		into->shares.exact = from->shares.exact && (into->shares.exact || !has_times(into));
	into->shares.below += from->shares.below;
	into->shares.lower += from->shares.lower;
	into->shares.higher += from->shares.higher;
}

bool node_add_counts(struct node *into, const struct node *from)
{
	add_shares(into, from);
	into->abandoned += from->abandoned;
	into->untimed += from->untimed;
	into->untimed_audited += from->untimed_audited;
	into->in_flight += from->in_flight;
	into->late += from->late;
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		into->late_by_cause[cause] += from->late_by_cause[cause];
	into->gaps += from->gaps;
	into->blocked_ns += from->blocked_ns;
	into->migrations += from->migrations;
	into->has_bytes |= from->has_bytes;
	into->bytes += from->bytes;
	into->withdrawn |= from->withdrawn;
	into->serves_network |= from->serves_network;
	return excuses_merge(&into->excused, &from->excused) &&
	       hist_merge(&into->duration, &from->duration) &&
	       hist_merge(&into->oncpu, &from->oncpu) &&
	       hist_merge(&into->offcpu_count, &from->offcpu_count) &&
	       hist_merge(&into->interval, &from->interval) &&
	       hist_merge(&into->wakeup, &from->wakeup);
}

static void add_to_bin(struct series_bin *into, const struct series_bin *from)
{
	into->count += from->count;
	into->sum += from->sum;
	into->late += from->late;
	if (from->max > into->max)
		into->max = from->max;
}

static void join_pairs(struct series *series)
{
	struct series_bin *bins = series->bins.items;

	for (size_t i = 1; i < series->bins.count; i++) {
		if (i % 2)
			add_to_bin(&bins[i / 2], &bins[i]);
		else
			bins[i / 2] = bins[i];
	}
	series->bins.count = (series->bins.count + 1) / 2;
	series->bin_ns *= 2;
}

void series_widen(struct series *series, uint64_t bin_ns)
{
	if (!series->bins.count)
		series->bin_ns = bin_ns;
	while (series->bin_ns < bin_ns)
		join_pairs(series);
}

bool series_add(struct series *series, uint64_t at_ns, const struct series_bin *calls)
{
	if (!series->bin_ns)
		series->bin_ns = SERIES_FIRST_BIN_NS;
	while (at_ns / series->bin_ns >= SERIES_MAX_BINS)
		join_pairs(series);
	while (series->bins.count <= at_ns / series->bin_ns)
		if (!VEC_ADD(&series->bins))
			return false;
	add_to_bin(&series->bins.items[at_ns / series->bin_ns], calls);
	return true;
}
