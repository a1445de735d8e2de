/* A copy of the scheduler's log, in order of time, and what one thread did according to it. */
#ifndef COLLECT_CHAIN_HISTORY_H
#define COLLECT_CHAIN_HISTORY_H

#include "abi/sched_log.h"
#include "model/snapshot.h"

/* A zeroed one is empty. */
struct history {
	VEC(struct log_entry) entries;
	uint64_t from, to;    /* it has all that the log had of this time */
	uint64_t whole_since; /* before this, entries are missing */
};

/* A stretch of time that one thread spent in one state. */
struct phase {
	uint64_t from, to;
	enum link_state state;
	/* Either may be NULL. The last ends a sleep with a wake-up, and a wait with a switch. */
	const struct log_entry *first, *last;
	const struct log_entry
		*release; /* in place of a wake-up, for one sleep of a polling loop */
};

typedef VEC(struct phase) phase_list;

/* Takes its memory now, so that the first late call of a night does not look like a leak. */
bool history_reserve(struct history *history);
/* Copies LOG again unless the history covers that time, which is over. False when out of memory. */
bool history_cover(struct history *history, const struct sched_log *log, uint64_t from,
		   uint64_t to);
void history_free(struct history *history);

/* The first entry at or after AT, or the end. */
const struct log_entry *history_at(const struct history *history, uint64_t at);
const struct log_entry *history_end(const struct history *history);

/* Appends the phases of THREAD from FROM to TO, without holes. False when out of memory. */
bool history_of_thread(const struct history *history, uint32_t thread, uint64_t from, uint64_t to,
		       phase_list *phases);

static inline bool entry_is_switch(const struct log_entry *entry)
{
	return entry->kind == LOG_GAVE_WAY || entry->kind == LOG_SLEPT;
}

#endif
