#include "collect/activity.h"

#include "base/clock.h"

#define MOST_LOGGED_THREADS 512
#define MOST_LEAVES 256
#define MOST_ABSENCES 128
#define SATURATED 0.9
#define SHORTEST_FOLLOWED_NS (30 * MILLISECOND)

static void free_thread(struct thread_log *thread)
{
	VEC_FREE(&thread->leaves);
	VEC_FREE(&thread->absences);
	VEC_FREE(&thread->chain);
}

/* Of the threads that have fallen silent, the one that did least gives way. */
static bool make_room(struct activity_log *log, uint64_t now)
{
	struct thread_log *least = NULL;

	TABLE_EACH(struct thread_log, thread, &log->threads)
		if (thread->heard_at + SECOND < now &&
		    (!least || thread->cpu_ns + thread->ready_ns < least->cpu_ns + least->ready_ns))
			least = thread;
	if (!least)
		return false;
	free_thread(least);
	table_remove(&log->threads, least);
	return true;
}

/* False when out of memory. *THREAD is NULL if there is no room. */
static bool find_thread(struct activity_log *log, const struct record_header *header,
			struct thread_log **thread)
{
	*thread = table_find(&log->threads, &header->tid, sizeof(header->tid));
	if (!*thread && log->threads.count >= MOST_LOGGED_THREADS && !make_room(log, header->at))
		return true;
	if (!*thread)
		*thread = table_get(&log->threads, &header->tid, sizeof(header->tid),
				    sizeof(**thread));
	if (*thread)
		(*thread)->heard_at = header->at;
	return *thread;
}

static void count_waker(struct thread_log *thread, uint32_t tid, uint32_t wakes)
{
	struct waker_count *slot = thread->wakers;

	for (size_t i = 0; i < ARRAY_LENGTH(thread->wakers) && slot->tid != tid; i++)
		if (thread->wakers[i].tid == tid || thread->wakers[i].wakes < slot->wakes)
			slot = &thread->wakers[i];
	*slot = (struct waker_count){ tid, wakes + (slot->tid == tid ? slot->wakes : 0) };
}

bool activity_add_counts(struct activity_log *log, const struct activity_record *record)
{
	const struct activity_counts *counts = &record->counts;
	struct thread_log *thread;
	bool enough_memory = find_thread(log, &record->header, &thread);

	if (!thread)
		return enough_memory;
	thread->who = record->who;
	thread->ns += counts->ns;
	thread->cpu_ns += counts->cpu_ns;
	thread->ready_ns += counts->ready_ns;
	if ((double)(counts->cpu_ns + counts->ready_ns) >= SATURATED * (double)counts->ns)
		thread->saturated_ns += counts->ns;
	thread->rounds += counts->rounds;
	thread->steady_rounds += counts->steady_rounds;
	thread->steady_ns += counts->steady_ns;
	thread->main_wait = counts->main_wait ?: thread->main_wait;
	if (counts->waker)
		count_waker(thread, counts->waker, counts->wakes);
	return true;
}

bool activity_wants_chain(const struct activity_log *log, const struct absence_record *record)
{
	const struct thread_log *thread =
		table_find(&log->threads, &record->header.tid, sizeof(record->header.tid));

	return thread && record->absence.ns >= SHORTEST_FOLLOWED_NS &&
	       record->absence.ns > thread->longest_absence_ns;
}

bool activity_add_absence(struct activity_log *log, const struct absence_record *record,
			  const struct kept_chain *chain)
{
	struct thread_log *thread;
	bool enough_memory = find_thread(log, &record->header, &thread);
	struct absence *shortest;

	if (!thread)
		return enough_memory;
	thread->absence_count++;
	if (record->absence.ns > thread->longest_absence_ns) {
		thread->longest_absence_ns = record->absence.ns;
		thread->chain.count = 0;
		if (chain->raw.count && !VEC_APPEND(&thread->chain, chain, 1))
			return false;
	}
	if (thread->absences.count < MOST_ABSENCES)
		return VEC_APPEND(&thread->absences, &record->absence, 1);
	shortest = thread->absences.items;
	VEC_EACH(absence, &thread->absences)
		if (absence->ns < shortest->ns)
			shortest = absence;
	if (shortest->ns < record->absence.ns)
		*shortest = record->absence;
	return true;
}

/* A new leaf takes the place of the rarest, whose samples join those of unknown code. */
bool activity_add_sample(struct activity_log *log, const struct record_header *header,
			 uint32_t leaf)
{
	struct leaf_count *unknown, *rarest = NULL, fresh = { leaf, 1 };
	struct thread_log *thread;
	bool enough_memory = find_thread(log, header, &thread);

	if (!thread)
		return enough_memory;
	unknown = thread->leaves.count ? thread->leaves.items : VEC_ADD(&thread->leaves);
	if (!unknown)
		return false;
	VEC_EACH(known, &thread->leaves) {
		if (known->leaf == leaf) {
			known->count++;
			return true;
		}
		if (known != unknown && (!rarest || known->count < rarest->count))
			rarest = known;
	}
	if (!rarest || thread->leaves.count < MOST_LEAVES)
		return VEC_APPEND(&thread->leaves, &fresh, 1);
	unknown->count += rarest->count;
	*rarest = fresh;
	return true;
}

bool activity_copy(struct activity_log *to, const struct activity_log *from)
{
	TABLE_EACH(const struct thread_log, thread, &from->threads) {
		struct thread_log *copy =
			table_get(&to->threads, table_key(thread), sizeof(uint32_t), sizeof(*copy));

		if (!copy)
			return false;
		*copy = *thread;
		copy->leaves = (__typeof__(copy->leaves)){ 0 };
		copy->absences = (__typeof__(copy->absences)){ 0 };
		copy->chain = (__typeof__(copy->chain)){ 0 };
		if (!VEC_APPEND_ALL(&copy->leaves, &thread->leaves) ||
		    !VEC_APPEND_ALL(&copy->chain, &thread->chain) ||
		    !VEC_APPEND_ALL(&copy->absences, &thread->absences))
			return false;
	}
	return true;
}

void activity_free(struct activity_log *log)
{
	TABLE_EACH(struct thread_log, thread, &log->threads)
		free_thread(thread);
	table_free(&log->threads);
}
