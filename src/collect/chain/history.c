#include "collect/chain/history.h"

#include <sys/param.h>

/* A wake-up can be logged just before the switch that it undoes. */
#define WAKE_RACE_NS 50000

/* Whatever was written after this time is in a block that has not been taken again. */
static uint64_t whole_since(const struct sched_log *log)
{
	uint64_t taken = __atomic_load_n(&log->taken, __ATOMIC_SEQ_CST);

	return taken <= LOG_ENTRIES
		       ? 0
		       : log->entries[(taken + LOG_BLOCK_LIFE + LOG_BLOCK) % LOG_ENTRIES].at;
}

static int compare_entries(const void *first, const void *second)
{
	const struct log_entry *a = first, *b = second;

	return COMPARE(a->at, b->at) ?: COMPARE(a->kind, b->kind);
}

bool history_reserve(struct history *history)
{
	while (history->entries.count < LOG_ENTRIES)
		if (!VEC_ADD(&history->entries))
			return false;
	history->entries.count = 0;
	return true;
}

bool history_cover(struct history *history, const struct sched_log *log, uint64_t from, uint64_t to)
{
	uint64_t latest = to;

	if (history->from <= from && to <= history->to)
		return true;
	history->entries.count = history->to = 0;
	/* The log has all up to its latest entry, but for a few that are being written. */
	for (const struct log_entry *entry = log->entries; entry < log->entries + LOG_ENTRIES;
	     entry++) {
		if (entry->at < from || !entry->kind)
			continue;
		latest = MAX(latest, entry->at - MIN(entry->at, 1000000));
		if (!VEC_APPEND(&history->entries, entry, 1))
			return false;
	}
	history->from = from;
	history->to = latest;
	history->whole_since = MAX(from, whole_since(log));
	VEC_KEEP(entry, &history->entries,
		 entry->at >= history->whole_since && entry->at <= latest);
	VEC_SORT(&history->entries, compare_entries);
	return true;
}

void history_free(struct history *history)
{
	VEC_FREE(&history->entries);
}

const struct log_entry *history_end(const struct history *history)
{
	return history->entries.count ? history->entries.items + history->entries.count : NULL;
}

const struct log_entry *history_at(const struct history *history, uint64_t at)
{
	size_t low = 0, high = history->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (history->entries.items[middle].at < at)
			low = middle + 1;
		else
			high = middle;
	}
	return history->entries.count ? history->entries.items + low : NULL;
}

/* The phase under way. Its state is LINK_STATES until an entry shows it. */
struct tracker {
	struct phase open;
	const struct log_entry *early_wake;
	phase_list *done;
	bool enough_memory;
};

static void change_state(struct tracker *tracker, const struct log_entry *entry,
			 enum link_state was, enum link_state becomes)
{
	struct phase *open = &tracker->open;

	open->to = entry->at;
	open->last = entry;
	if (open->state == LINK_STATES)
		open->state = was;
	tracker->enough_memory &= VEC_APPEND(tracker->done, open, 1);
	*open = (struct phase){ .from = entry->at, .state = becomes, .first = entry };
}

static void track(struct tracker *tracker, uint32_t thread, const struct log_entry *entry)
{
	struct phase *open = &tracker->open;

	if (entry->thread == thread && entry_is_switch(entry)) {
		change_state(tracker, entry, LINK_RUNNING,
			     entry->kind == LOG_SLEPT ? LINK_ASLEEP : LINK_READY);
	} else if (entry->other == thread && entry_is_switch(entry)) {
		if (open->state == LINK_ASLEEP && tracker->early_wake &&
		    open->from - tracker->early_wake->at < WAKE_RACE_NS)
			open->state = LINK_READY;
		change_state(tracker, entry, LINK_READY, LINK_RUNNING);
	} else if (entry->other == thread && entry->kind == LOG_WOKE) {
		if (open->state == LINK_ASLEEP || open->state == LINK_STATES)
			change_state(tracker, entry, LINK_ASLEEP, LINK_READY);
		else
			tracker->early_wake = entry;
	} else if (entry->thread == thread && open->state == LINK_STATES) {
		open->state = LINK_RUNNING;
	}
}

bool history_of_thread(const struct history *history, uint32_t thread, uint64_t from, uint64_t to,
		       phase_list *phases)
{
	struct tracker tracker = { .open = { .from = from, .state = LINK_STATES },
				   .done = phases,
				   .enough_memory = true };

	for (const struct log_entry *entry = history_at(history, from);
	     entry != history_end(history) && entry->at <= to; entry++)
		track(&tracker, thread, entry);
	tracker.open.to = to;
	if (tracker.open.state == LINK_STATES)
		tracker.open.state = LINK_RUNNING;
	return VEC_APPEND(phases, &tracker.open, 1) && tracker.enough_memory;
}
