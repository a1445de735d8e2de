#include "collect/chain/walk.h"

#include "collect/chain/release.h"

#include <sys/param.h>

/* A condition variable has several futex words, and uses them in turn. */
#define FUTEX_OBJECT_BYTES 64
/* Between two tries at one wait, a thread only looks at a flag or the clock. */
#define RETRY_NS 1000000
/* With fewer tries, another thread may fall asleep in the last one by chance. */
#define TRIES_TO_TELL 10

struct walk {
	const struct history *history;
	const struct lost_time *lost;
	phase_list wanted; /* the times that the present thread has to answer for */
	phase_list whole;  /* all its phases */
	phase_list own;	   /* those, cut to the wanted times */
	bool enough_memory;
};

/* How much of a thread's time goes back to one other thread. */
struct share {
	uint64_t ns;
	const struct log_entry *entry; /* one of that thread's */
};

static uint64_t length_of(const struct phase *phase)
{
	return phase->to - phase->from;
}

static const struct log_entry *waker_of(const struct phase *sleep)
{
	const struct log_entry *last = sleep->last;

	if (sleep->release)
		return sleep->release;
	return last && last->kind == LOG_WOKE && last->thread && !last->who.irq ? last : NULL;
}

static bool is_same_wait(const struct log_entry *a, const struct log_entry *b)
{
	uint32_t distance;

	if (!a || !b || !a->syscall || a->syscall != b->syscall || a->detail != b->detail)
		return false;
	distance = MAX(a->object, b->object) - MIN(a->object, b->object);
	return distance < (a->detail >= DETAIL_FUTEX ? FUTEX_OBJECT_BYTES : 1);
}

/* The kernel's timer threads, as under PREEMPT_RT, end a timeout just as an interrupt does. */
static bool timed_out(const struct phase *sleep)
{
	return !waker_of(sleep) || waker_of(sleep)->who.in_kernel;
}

/* A wait in timed slices is one wait: each slice gets the wake-up that ended the last of them. */
static void join_retries(phase_list *phases)
{
	const struct phase *later = NULL;
	uint64_t ran = 0;

	for (size_t i = phases->count; i--;) {
		struct phase *phase = &phases->items[i];

		if (phase->state == LINK_RUNNING)
			ran += length_of(phase);
		if (phase->state != LINK_ASLEEP)
			continue;
		if (later && ran < MAX(RETRY_NS, length_of(phase) / 4) && timed_out(phase) &&
		    !timed_out(later) && is_same_wait(phase->first, later->first))
			phase->last = later->last;
		/* Between slices it may wait a moment for the condition's mutex. */
		else if (later && !timed_out(later) && length_of(phase) < RETRY_NS / 10)
			continue;
		later = phase;
		ran = 0;
	}
}

/* If the thread did nothing but sleep briefly and try again, each sleep gets the release. */
static void join_polls(struct walk *walk)
{
	struct polling_wait wait = { walk->lost->thread, .pid = walk->lost->who.pid };
	const struct phase *previous = NULL;
	const struct log_entry *release;
	size_t tries = 0;

	VEC_EACH(sleep, &walk->own) {
		if (sleep->state != LINK_ASLEEP)
			continue;
		if (!timed_out(sleep) || (previous && !is_same_wait(previous->first, sleep->first)))
			return;
		wait.from = wait.from ?: sleep->from;
		wait.last_try = sleep->from;
		wait.to = sleep->to;
		previous = sleep;
		tries++;
	}
	release = tries >= TRIES_TO_TELL ? find_release(walk->history, &wait) : NULL;
	VEC_EACH(sleep, &walk->own)
		sleep->release = release;
}

static void load_phases(struct walk *walk, uint32_t thread)
{
	walk->whole.count = 0;
	walk->enough_memory &= history_of_thread(walk->history, thread, walk->history->whole_since,
						 walk->lost->to, &walk->whole);
}

static void load_thread(struct walk *walk, uint32_t thread)
{
	const struct phase *wanted = walk->wanted.items, *end = wanted + walk->wanted.count;

	walk->own.count = 0;
	load_phases(walk, thread);
	join_retries(&walk->whole);
	VEC_EACH(phase, &walk->whole) {
		while (wanted < end && wanted->to <= phase->from)
			wanted++;
		for (const struct phase *in = wanted; in < end && in->from < phase->to; in++) {
			struct phase cut = *phase;

			cut.from = MAX(cut.from, in->from);
			cut.to = MIN(cut.to, in->to);
			walk->enough_memory &= VEC_APPEND(&walk->own, &cut, 1);
		}
	}
}

static void add_share(struct walk *walk, struct table *shares, const struct log_entry *entry,
		      uint64_t ns)
{
	uint32_t thread = entry ? entry->thread : NONE;
	struct share *share = table_get(shares, &thread, sizeof(thread), sizeof(*share));

	walk->enough_memory &= share != NULL;
	if (share)
		*share = (struct share){ share->ns + ns, entry };
}

/* Frees the table. */
static const struct log_entry *largest_share(struct table *shares)
{
	struct share largest = { 0 };

	TABLE_EACH(const struct share, share, shares)
		if (share->ns > largest.ns)
			largest = *share;
	table_free(shares);
	return largest.entry;
}

static void take_place(struct raw_link *link, const struct log_entry *entry)
{
	link->syscall = entry->syscall;
	link->detail = entry->detail;
	link->who.stack = entry->who.stack;
	link->kernel_stack = entry->kernel_stack;
}

static void describe_sleep(struct walk *walk, uint32_t thread, const struct phase *sleep,
			   struct raw_link *link)
{
	if (sleep->first)
		take_place(link, sleep->first);
	if (sleep->last && sleep->last->kind == LOG_WOKE && !sleep->release)
		link->who.irq = sleep->last->who.irq;
	/* One syscall may sleep many times, and shows its stack only after the last. */
	for (const struct log_entry *entry = history_at(walk->history, sleep->to);
	     !link->who.stack && entry != history_end(walk->history) && entry->at <= walk->lost->to;
	     entry++) {
		if (entry->thread != thread)
			continue;
		if (!sleep->first && !link->syscall && entry->kind == LOG_RESUMED)
			link->syscall = entry->syscall;
		if (!link->syscall || entry->syscall != link->syscall)
			break;
		if (entry->kind == LOG_RESUMED && entry->who.stack) {
			link->who.stack = entry->who.stack;
			link->detail = entry->detail;
		}
	}
}

static bool same_thread(const struct log_entry *a, const struct log_entry *b)
{
	return a && b ? a->thread == b->thread : a == b;
}

/* Returns the wake-up by the thread that ended most of the sleep, if a thread did. */
static const struct log_entry *follow_sleep(struct walk *walk, uint32_t thread,
					    struct raw_link *link)
{
	const struct phase *longest = NULL, *previous = NULL;
	const struct log_entry *waker;
	struct table shares = { 0 };

	VEC_KEEP(phase, &walk->own, phase->state == LINK_ASLEEP);
	VEC_EACH(sleep, &walk->own)
		add_share(walk, &shares, waker_of(sleep), length_of(sleep));
	waker = largest_share(&shares);
	VEC_KEEP(sleep, &walk->own, same_thread(waker_of(sleep), waker));
	VEC_EACH(sleep, &walk->own) {
		if (!longest || length_of(sleep) > length_of(longest))
			longest = sleep;
		link->timeouts +=
			previous && previous->first != sleep->first &&
			(waker && !sleep->release ? previous->last == sleep->last
						  : is_same_wait(previous->first, sleep->first));
		previous = sleep;
	}
	if (!longest)
		return NULL;
	describe_sleep(walk, thread, longest, link);
	return waker_of(longest);
}

/* A thread that was preempted waits where it was, and one that was woken where it then runs. */
static int core_of(const struct phase *wait)
{
	if (wait->first && wait->first->kind == LOG_GAVE_WAY)
		return wait->first->cpu;
	return wait->last ? wait->last->cpu : -1;
}

/* Each run ends with a switch. If the waiter moved away, the last one is known by its start. */
static void list_runs(struct walk *walk, const struct phase *wait, phase_list *runs)
{
	const struct log_entry *end = history_end(walk->history);
	struct phase run = { .from = wait->from };

	for (const struct log_entry *entry = history_at(walk->history, wait->from + 1);
	     entry != end && run.from < wait->to; entry++) {
		if (entry->cpu != core_of(wait) ||
		    (!entry_is_switch(entry) && entry->at < wait->to))
			continue;
		run.to = MIN(entry->at, wait->to);
		run.last = entry;
		walk->enough_memory &= VEC_APPEND(runs, &run, 1);
		run.from = run.to;
	}
}

/* Leaves in `own` the runs of the thread that held the core longest, and returns its entry. */
static const struct log_entry *follow_ready(struct walk *walk)
{
	const struct log_entry *holder;
	struct table shares = { 0 };
	phase_list runs = { 0 };

	VEC_EACH(phase, &walk->own)
		if (phase->state == LINK_READY)
			list_runs(walk, phase, &runs);
	VEC_EACH(run, &runs)
		add_share(walk, &shares, run->last, length_of(run));
	holder = largest_share(&shares);
	VEC_KEEP(run, &runs, same_thread(run->last, holder));
	VEC_FREE(&walk->own);
	walk->own = runs;
	return holder;
}

/* The stack that was sampled most, or of equals the latest. */
static void count_sample(struct walk *walk, struct table *counts, uint32_t *most,
			 const struct log_entry *sample, struct raw_link *link)
{
	uint32_t key[] = { sample->who.stack, sample->kind, sample->syscall };
	uint32_t *count = table_get(counts, key, sizeof(key), sizeof(*count));

	link->samples++;
	link->kernel_samples += sample->kind == LOG_SAMPLED_IN_KERNEL;
	walk->enough_memory &= count != NULL;
	if (!count || (link->who.stack && !sample->who.stack))
		return;
	if (++*count < *most && (link->who.stack || !sample->who.stack))
		return;
	*most = *count;
	take_place(link, sample);
}

static void describe_run(struct walk *walk, uint32_t thread, struct raw_link *link)
{
	struct table counts = { 0 };
	uint32_t most = 0;

	VEC_EACH(run, &walk->own)
		for (const struct log_entry *entry = history_at(walk->history, run->from);
		     run->state == LINK_RUNNING && entry != history_end(walk->history) &&
		     entry->at < run->to;
		     entry++)
			if (entry->thread == thread && entry->kind >= LOG_SAMPLED)
				count_sample(walk, &counts, &most, entry, link);
	table_free(&counts);
}

/* Since its last sleep before the wait, or none if that is not in the history. */
static uint64_t time_worked(const struct walk *walk)
{
	uint64_t from = walk->wanted.items[0].from;
	uint64_t to = walk->wanted.items[walk->wanted.count - 1].to, worked = 0;

	VEC_EACH(phase, &walk->whole) {
		if (phase->from >= to)
			break;
		if (phase->state == LINK_ASLEEP && phase->from <= from)
			worked = 0;
		else if (phase->state == LINK_RUNNING)
			worked += MIN(phase->to, to) - phase->from;
	}
	return worked;
}

static bool was_woken_by(const struct walk *walk, uint32_t thread)
{
	VEC_EACH(phase, &walk->whole)
		if (phase->state == LINK_ASLEEP && phase->to >= walk->lost->from &&
		    waker_of(phase) && waker_of(phase)->thread == thread)
			return true;
	return false;
}

/* A lock lends its priority only until it is released, which is before the wake-up. */
static uint8_t highest_priority(const struct walk *walk, uint32_t thread)
{
	uint8_t highest = 0;

	VEC_EACH(phase, &walk->own)
		for (const struct log_entry *entry = history_at(walk->history, phase->from);
		     entry != history_end(walk->history) && entry->at <= phase->to; entry++)
			if (entry->thread == thread)
				highest = MAX(highest, entry->effective_priority);
	return highest;
}

static enum link_state longest_state(const struct raw_link *link, enum link_state first)
{
	enum link_state longest = first;

	for (enum link_state state = first; state < LINK_STATES; state++)
		if (link->ns[state] > link->ns[longest])
			longest = state;
	return longest;
}

static struct raw_link *add_link(struct walk *walk, struct raw_chain *chain, uint32_t thread,
				 const struct who *who)
{
	struct raw_link *link = &chain->links[chain->count++];

	*link = (struct raw_link){ .who = *who };
	link->who.stack = link->who.irq = 0;
	VEC_EACH(phase, &walk->own)
		link->ns[phase->state] += length_of(phase);
	link->state = longest_state(link, LINK_RUNNING);
	link->effective_priority = highest_priority(walk, thread);
	return link;
}

static void add_holder(struct walk *walk, uint32_t waiter, struct raw_chain *chain)
{
	const struct log_entry *holder = follow_ready(walk);
	struct raw_link *link;

	if (!holder)
		return;
	link = add_link(walk, chain, holder->thread, &holder->who);
	describe_run(walk, holder->thread, link);
	load_phases(walk, holder->thread);
	link->was_asked = holder->thread && was_woken_by(walk, waiter);
	/* With no sample, all that is known is where it was when it gave way. */
	if (!link->samples && holder->kind == LOG_GAVE_WAY)
		take_place(link, holder);
}

/* A kernel thread that was itself asleep only passed on the word of a timer or a device. */
static void drop_messengers(struct raw_chain *chain)
{
	while (chain->count > 1 && chain->links[chain->count - 1].who.in_kernel &&
	       chain->links[chain->count - 1].state == LINK_ASLEEP)
		chain->count--;
}

/* The call's own work follows the spin, so the release is somewhere in its last part. */
static const struct log_entry *find_end_of_spin(const struct walk *walk)
{
	const struct lost_time *lost = walk->lost;

	return find_release(walk->history,
			    &(struct polling_wait){
				    lost->thread, lost->who.pid, lost->from,
				    lost->to - (lost->to - lost->from) / TRIES_TO_TELL, lost->to });
}

static struct raw_link *add_waker(struct walk *walk, struct raw_chain *chain, uint32_t waiter,
				  const struct log_entry *wake)
{
	bool was_inferred = wake->kind != LOG_WOKE || wake->other != waiter;
	struct raw_link *link;

	load_thread(walk, wake->thread);
	/* What it did after the release is no part of the wait. */
	VEC_KEEP(phase, &walk->own, !was_inferred || phase->from < wake->at);
	link = add_link(walk, chain, wake->thread, &wake->who);
	link->was_inferred = was_inferred;
	link->wake_stack = wake->kind == LOG_WOKE ? wake->who.stack : 0;
	link->worked_ns = time_worked(walk);
	link->was_asked = was_woken_by(walk, waiter);
	return link;
}

/* LINK is the last so far, and THREAD's. */
static void follow_to_end(struct walk *walk, struct raw_chain *chain, uint32_t thread,
			  struct raw_link *link)
{
	/* The last place is kept for whoever held a core. */
	while (link->state == LINK_ASLEEP) {
		const struct log_entry *wake = follow_sleep(walk, thread, link);
		phase_list spare = walk->wanted;

		if (!wake || chain->count == MOST_LINKS - 1)
			break;
		walk->wanted = walk->own;
		walk->own = spare;
		link = add_waker(walk, chain, thread, wake);
		thread = wake->thread;
	}
	if (link->state == LINK_READY)
		add_holder(walk, thread, chain);
	else if (link->state == LINK_RUNNING)
		describe_run(walk, thread, link);
	drop_messengers(chain);
}

static void follow_spin(struct walk *walk, struct raw_chain *chain)
{
	const struct log_entry *release = find_end_of_spin(walk);
	uint32_t thread = walk->lost->thread;
	struct raw_link *own;

	if (!release)
		return;
	load_thread(walk, thread);
	own = add_link(walk, chain, thread, &walk->lost->who);
	own->state = LINK_RUNNING;
	describe_run(walk, thread, own);
	follow_to_end(walk, chain, release->thread, add_waker(walk, chain, thread, release));
}

static void follow(struct walk *walk, struct raw_chain *chain)
{
	uint32_t thread = walk->lost->thread;
	struct raw_link *link;

	load_thread(walk, thread);
	link = add_link(walk, chain, thread, &walk->lost->who);
	if (!walk->lost->is_gap)
		link->state = walk->lost->state ?: longest_state(link, LINK_READY);
	if (walk->lost->usual_ns &&
	    link->ns[LINK_RUNNING] > walk->lost->usual_ns + link->ns[link->state])
		link->state = LINK_RUNNING;
	if (!link->ns[link->state]) {
		chain->count = 0;
		return;
	}
	if (!walk->lost->is_gap)
		join_polls(walk);
	follow_to_end(walk, chain, thread, link);
}

bool walk_chain(const struct history *history, const struct lost_time *lost,
		struct raw_chain *chain)
{
	struct phase all = { .from = MAX(lost->from, history->whole_since), .to = lost->to };
	struct walk walk = { history, lost, .enough_memory = true };

	chain->count = 0;
	if (all.from >= all.to || !history->entries.count)
		return true;
	walk.enough_memory = VEC_APPEND(&walk.wanted, &all, 1);
	if (walk.enough_memory)
		(lost->spins ? follow_spin : follow)(&walk, chain);
	VEC_FREE(&walk.wanted);
	VEC_FREE(&walk.whole);
	VEC_FREE(&walk.own);
	return walk.enough_memory;
}
