#include "collect/chain/release.h"

/* The poller may see the release a moment before the other thread is asleep. */
#define SAME_MOMENT_NS 250000

static bool ends_a_job(const struct log_entry *entry)
{
	return entry->kind == LOG_SLEPT || (entry->kind == LOG_WOKE && !entry->who.irq);
}

static bool is_first_since(const struct history *history, uint64_t from,
			   const struct log_entry *deed)
{
	for (const struct log_entry *entry = history_at(history, from); entry < deed; entry++)
		if (entry->thread == deed->thread && entry->kind == deed->kind && ends_a_job(entry))
			return false;
	return true;
}

const struct log_entry *find_release(const struct history *history, const struct polling_wait *wait)
{
	for (const struct log_entry *entry = history_at(history, wait->last_try);
	     entry != history_end(history) && entry->at < wait->to + SAME_MOMENT_NS; entry++)
		if (ends_a_job(entry) && entry->who.pid == wait->pid &&
		    entry->thread != wait->thread && is_first_since(history, wait->from, entry))
			return entry;
	return NULL;
}
