#include "trace/ledger.h"

#include <string.h>
#include <time.h>

#define MOST_TOTALS 100000

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static void set_beginning(struct ledger *ledger)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	ledger->began_at_realtime = now.tv_sec * (int64_t)SECOND + now.tv_nsec;
	ledger->began_at = now_ns();
}

struct ledger *ledger_new(bool running)
{
	struct ledger *ledger = calloc(1, sizeof(*ledger));

	if (ledger) {
		set_beginning(ledger);
		ledger_set_running(ledger, running);
	}
	return ledger;
}

uint64_t ledger_elapsed(const struct ledger *ledger)
{
	return ledger->elapsed_ns + (ledger->running_since ? now_ns() - ledger->running_since : 0);
}

void ledger_set_running(struct ledger *ledger, bool running)
{
	ledger->elapsed_ns = ledger_elapsed(ledger);
	if (running && !ledger->elapsed_ns)
		set_beginning(ledger);
	ledger->running_since = running ? now_ns() : 0;
}

static void free_totals(struct table *totals)
{
	TABLE_EACH(struct total, total, totals)
		hist_free(&total->duration);
	table_free(totals);
}

static void free_calls(call_list *calls)
{
	VEC_EACH(call, calls)
		free(*call);
	VEC_FREE(calls);
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	for (size_t i = 0; i < MAX_NODES; i++) {
		if (!ledger->nodes[i])
			continue;
		node_free(&ledger->nodes[i]->counts);
		free_totals(&ledger->nodes[i]->keys);
		free_totals(&ledger->nodes[i]->clients);
		free(ledger->nodes[i]);
	}
	for (size_t i = 0; i < MOST_MARKS; i++)
		free(ledger->marks[i].text);
	free_totals(&ledger->totals);
	free_calls(&ledger->late);
	free_calls(&ledger->slow);
	free(ledger);
}

static struct ledger_node *node_in(struct ledger *ledger, uint32_t node)
{
	if (!ledger->nodes[node])
		ledger->nodes[node] = calloc(1, sizeof(struct ledger_node));
	return ledger->nodes[node];
}

bool ledger_add_node(struct ledger *ledger, uint32_t node, const struct node *counts)
{
	struct ledger_node *into = node_in(ledger, node);
	struct series_bin calls = { counts->duration.count, counts->duration.sum,
				    counts->duration.max, counts->late };
	uint64_t at = now_ns() - ledger->began_at;

	if (!into || !node_add_counts(&into->counts, counts))
		return false;
	if (counts->parent != NO_NODE || !calls.count)
		return true;
	if (!into->counts.series.bin_ns)
		into->counts.series.bin_ns = TICK_NS;
	/* These calls ended during the tick that is just over. */
	return series_add(&into->counts.series, at > TICK_NS / 2 ? at - TICK_NS / 2 : 0, &calls);
}

static bool add_to(struct table *totals, const struct tally_key *key, const struct total *from)
{
	struct total *into = table_get(totals, key, sizeof(*key), sizeof(*into));

	if (!into)
		return false;
	into->count += from->count;
	into->blocked += from->blocked;
	into->errors += from->errors;
	into->blocked_ns += from->blocked_ns;
	into->bytes += from->bytes;
	into->closed |= from->closed;
	return hist_merge(&into->duration, &from->duration);
}

static bool add_row(struct table *rows, const struct tally_key *key, const struct total *from)
{
	const struct tally_key other = { .type = key->type, .node = key->node, .what = NONE };

	if (rows->count < MOST_ROWS || table_find(rows, key, sizeof(*key)))
		return add_to(rows, key, from);
	/* A client that has gone makes room for one that is here. */
	TABLE_EACH(struct total, row, rows) {
		if (row->closed && ((const struct tally_key *)table_key(row))->what != NONE) {
			struct total gone = *row;
			bool added;

			table_remove(rows, row);
			added = add_to(rows, &other, &gone);
			hist_free(&gone.duration);
			return added && add_to(rows, key, from);
		}
	}
	return add_to(rows, &other, from);
}

bool ledger_add_total(struct ledger *ledger, const struct tally_key *key, const struct total *total)
{
	struct ledger_node *node = node_in(ledger, key->node);
	struct tally_key kept = *key;

	if (!node)
		return false;
	if (key->type == TALLY_KEY || key->type == TALLY_CLIENT)
		return add_row(key->type == TALLY_KEY ? &node->keys : &node->clients, key, total);
	if (ledger->totals.count >= MOST_TOTALS && !table_find(&ledger->totals, key, sizeof(*key)))
		kept.stack = 0;
	if (!kept.stack && key->type != TALLY_LEAF)
		ledger->lost[LOST_STACKS] += total->count;
	return add_to(&ledger->totals, &kept, total);
}

static uint64_t length_of(const struct call_record *call)
{
	return call->verdict == CALL_GAP ? call->timing.gap_ns : call->timing.ns;
}

static bool keep_if_among_worst(call_list *calls, const struct call_record *call, size_t limit)
{
	struct call_record **slot = calls->items;

	if (calls->count < limit) {
		slot = VEC_ADD(calls);
		if (slot)
			*slot = malloc(sizeof(*call));
		if (!slot || !*slot) {
			calls->count -= slot != NULL;
			return false;
		}
	} else {
		VEC_EACH(kept, calls)
			if (length_of(*kept) < length_of(*slot))
				slot = kept;
		if (!calls->count || length_of(*slot) >= length_of(call))
			return true;
	}
	**slot = *call;
	return true;
}

bool ledger_add_call(struct ledger *ledger, const struct call_record *call, size_t keep_late)
{
	if (call->timing.start + call->timing.ns < ledger->began_at)
		return true;
	return call->verdict == CALL_SLOW ? keep_if_among_worst(&ledger->slow, call, SLOWEST_CALLS)
					  : keep_if_among_worst(&ledger->late, call, keep_late);
}

bool ledger_add_mark(struct ledger *ledger, uint64_t at, pid_t tid, const char *text)
{
	struct ledger_mark *mark = &ledger->marks[ledger->marks_kept++ % MOST_MARKS];

	free(mark->text);
	*mark = (struct ledger_mark){ at, tid, strdup(text) };
	return mark->text;
}

static bool count_late_in_series(const struct ledger *ledger, struct node *counts,
				 const struct call_record *call)
{
	if (!counts->series.bin_ns)
		counts->series.bin_ns = TICK_NS;
	return series_add(&counts->series, call->timing.start + call->timing.ns - ledger->began_at,
			  &(struct series_bin){ .late = 1 });
}

bool ledger_judge_again(struct ledger *ledger, uint32_t node, uint64_t deadline, size_t keep_late)
{
	struct ledger_node *counted = node_in(ledger, node);
	bool enough_memory = counted;

	VEC_EACH(kept, &ledger->slow) {
		struct call_record *call = *kept;

		if (!counted || call->node != node || call->timing.deadline)
			continue;
		call->timing.deadline = deadline;
		if (call->timing.ns <= deadline)
			continue;
		call->verdict = CALL_LATE;
		enough_memory &= count_late_in_series(ledger, &counted->counts, call);
		counted->counts.late++;
		counted->counts.late_by_cause[call->timing.cause]++;
		enough_memory &= keep_if_among_worst(&ledger->late, call, keep_late);
		free(call);
		*kept = NULL;
	}
	VEC_KEEP(kept, &ledger->slow, *kept);
	return enough_memory;
}

void ledger_take_back_gaps(struct ledger *ledger, uint32_t node, uint64_t count, uint64_t since)
{
	struct ledger_node *counted = ledger->nodes[node];

	if (counted)
		counted->counts.gaps -= count < counted->counts.gaps ? count : counted->counts.gaps;
	VEC_EACH(kept, &ledger->late) {
		if ((*kept)->verdict == CALL_GAP && (*kept)->node == node &&
		    (*kept)->timing.start + (*kept)->timing.ns >= since) {
			free(*kept);
			*kept = NULL;
		}
	}
	VEC_KEEP(kept, &ledger->late, *kept);
}
