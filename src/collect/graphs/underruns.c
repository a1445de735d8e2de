#include "collect/graphs/underruns.h"

#include "collect/graphs/blame.h"
#include "process/syscalls.h"

#include <string.h>
#include <sys/param.h>

#define PROMPT_NS 2000000

static const struct log_entry *last_entry_of(const struct history *history, uint32_t thread,
					     uint64_t before)
{
	for (const struct log_entry *entry = history_at(history, before);
	     entry && entry-- != history->entries.items;)
		if (entry->thread == thread)
			return entry;
	return NULL;
}

/* The client's thread that last woke the server, or failing that the one that ran last. */
static const struct log_entry *find_sender(const struct history *history,
					   const struct underrun *underrun)
{
	const struct log_entry *latest = NULL;

	for (const struct log_entry *entry = history_at(history, underrun->feeding.to);
	     entry && entry-- != history->entries.items && entry->at >= underrun->feeding.from;) {
		if ((int)entry->who.pid != underrun->feeder->pid || entry->who.irq)
			continue;
		if (entry->kind == LOG_WOKE && entry->other == underrun->driver_thread)
			return entry;
		latest = latest ?: entry;
	}
	return latest;
}

static bool is_in_event_loop(const struct phase *phase)
{
	const char *name = phase->first && phase->first->syscall
				   ? syscall_name(phase->first->syscall - 1, false)
				   : NULL;

	return phase->state == LINK_ASLEEP && name &&
	       (strstr(name, "poll") || strstr(name, "select"));
}

static void take_thread(struct lost_time *lost, const struct log_entry *entry)
{
	lost->thread = entry->thread;
	lost->who = entry->who;
}

/* The thread of the same process that ran last while the stream was dry. */
static const struct log_entry *find_sibling(const struct history *history,
					    const struct lost_time *lost, uint64_t dry_at)
{
	for (const struct log_entry *entry = history_at(history, lost->to);
	     entry && entry-- != history->entries.items && entry->at >= dry_at;)
		if (entry->who.pid == lost->who.pid && entry->thread != lost->thread)
			return entry;
	return NULL;
}

/*
 * A thread that idled in its event loop had nothing to send, and the server's own wake-ups of it
 * explain nothing. It only passes on what another thread makes, or waits for a pipe or a timer.
 */
static void look_behind_event_loop(const struct history *history, const struct underrun *underrun,
				   struct lost_time *lost)
{
	struct interval longest = { 0 };
	const struct log_entry *maker = NULL;
	phase_list phases = { 0 };
	uint64_t idle = 0;

	history_of_thread(history, lost->thread, history->whole_since, lost->to, &phases);
	VEC_EACH(phase, &phases) {
		const struct log_entry *wake = phase->last;
		struct interval sleep = { MAX(phase->from, lost->from), phase->to };

		if (!interval_ns(sleep) || !is_in_event_loop(phase))
			continue;
		idle += interval_ns(sleep);
		if (!wake || wake->kind != LOG_WOKE)
			continue;
		if (wake->who.pid == lost->who.pid && !wake->who.irq)
			maker = maker && maker->at >= underrun->silence.from ? maker : wake;
		else if ((wake->who.irq || wake->thread != underrun->driver_thread) &&
			 interval_ns(sleep) > interval_ns(longest))
			longest = sleep;
	}
	VEC_FREE(&phases);
	if (2 * idle < lost->to - lost->from)
		return;
	/* The maker's wake-up does not show if the server has just woken the loop as well. */
	if (!maker && 4 * interval_ns(longest) < idle)
		maker = find_sibling(history, lost, underrun->silence.from);
	if (maker) {
		take_thread(lost, maker);
		lost->to = maker->at;
	} else if (longest.to) {
		lost->from = longest.from;
		lost->to = longest.to;
	} else {
		lost->to = lost->from;
	}
}

/* Leaves LOST without a thread if the log does not show one. */
static void find_lost_time(struct chains *chains, const struct underrun *underrun,
			   struct lost_time *lost)
{
	struct interval time = underrun->is_drivers ? underrun->driving : underrun->feeding;
	const struct history *history = chains_history(chains, time.from, time.to);
	const struct log_entry *entry = NULL;

	*lost = (struct lost_time){ .from = time.from, .to = time.to, .is_gap = true };
	if (underrun->feeder_thread) {
		lost->thread = underrun->feeder_thread;
		lost->who = underrun->feeder_who;
		return;
	}
	if (history && underrun->is_drivers && underrun->driver_thread)
		entry = last_entry_of(history, underrun->driver_thread, time.to);
	else if (history && !underrun->is_drivers && underrun->feeder->pid)
		entry = find_sender(history, underrun);
	if (!entry)
		return;
	take_thread(lost, entry);
	look_behind_event_loop(history, underrun, lost);
}

/* A driver that overslept was woken late, by its timer or its card. */
static bool overslept(const struct underrun *underrun, const struct raw_chain *chain)
{
	return underrun->is_drivers && !underrun->feeder_thread && chain->count &&
	       chain->links->state == LINK_ASLEEP && chain->links->who.irq;
}

/* As pipewire-pulse waits for PipeWire, in whose own graph that stall is judged. */
static bool waited_for_other_server(const struct live_graph *graph, const struct raw_chain *chain)
{
	int pid = chain->count > 1 ? (int)chain->links[1].who.pid : 0;

	VEC_EACH(other, &graph->books->graphs)
		if ((*other)->pid == pid && pid != graph->pid && pid != (int)chain->links->who.pid)
			return true;
	return false;
}

static bool is_at_fault(const struct live_graph *graph, const struct underrun *underrun,
			const struct raw_chain *chain)
{
	if (chain->count && chain->links->state == LINK_READY)
		return wait_for_core_is_own_fault(chain);
	return !overslept(underrun, chain) &&
	       !(underrun->is_drivers && waited_for_other_server(graph, chain));
}

static struct kept_step step_of(const struct live_member *member, struct interval time)
{
	struct kept_step kept = books_step_of(member);

	kept.step.start_ns = (int64_t)time.from;
	kept.step.busy_ns = interval_ns(time);
	return kept;
}

static void keep(struct live_graph *graph, const struct underrun *underrun,
		 struct kept_glitch *kept, const struct kept_step *culprit)
{
	struct interval on_time = { underrun->feeding.from, underrun->feeding.from };
	struct kept_step steps[] = { step_of(underrun->driver, on_time), *culprit };

	if (underrun->is_drivers)
		steps[0] = *culprit;
	if (underrun->is_drivers && underrun->feeder)
		steps[1] = step_of(underrun->feeder, underrun->feeding);
	steps[1].step.woken_by = 0;
	if (VEC_APPEND(&kept->steps, steps, underrun->feeder ? 2 : 1))
		books_keep_glitch(graph, kept);
	else
		graph->books->out_of_memory = true;
}

/* The server asked only once the buffer was empty, and was answered at once. */
static bool was_asked_too_late(const struct underrun *underrun)
{
	return underrun->kind == GLITCH_UNDERRUN && !underrun->is_drivers &&
	       underrun->feeding.from + PROMPT_NS > underrun->silence.from &&
	       interval_ns(underrun->feeding) < PROMPT_NS;
}

void books_add_underrun(struct live_graph *graph, const struct underrun *underrun)
{
	struct live_member *culprit = underrun->is_drivers ? underrun->driver : underrun->feeder;
	struct interval late = underrun->is_drivers ? underrun->driving : underrun->feeding;
	struct interval allowed = { late.from, underrun->silence.from };
	struct kept_glitch kept = { .glitch = { .kind = underrun->kind,
						.at_ns = (int64_t)underrun->silence.from,
						.over_ns = MAX(interval_ns(underrun->silence), 1),
						.period_ns = MAX(interval_ns(allowed), 1),
						.heard = true,
						.culprit = !underrun->is_drivers } };
	bool is_kept = books_would_keep(graph->books, kept.glitch.over_ns);
	struct kept_step step = step_of(culprit, late);
	struct lost_time lost = { 0 };

	if (was_asked_too_late(underrun)) {
		kept.glitch.culprit = NO_STEP;
		books_count_glitch(graph, NULL, &kept, NULL);
		if (is_kept)
			keep(graph, underrun, &kept, &step);
		return;
	}
	/* One that is always this slow runs dry all the time, and needs no look at the log. */
	if (is_kept || interval_ns(late) > 2 * culprit->usual_busy)
		find_lost_time(graph->books->chains, underrun, &lost);
	if (lost.thread)
		books_follow_culprit(graph, &kept, &lost);
	step.step.tid = (int)lost.who.tid;
	step.step.critical = true;
	if (overslept(underrun, &kept.chain.raw)) {
		step.step.wait_ns = step.step.busy_ns;
		step.step.busy_ns = 0;
	}
	books_count_glitch(graph, is_at_fault(graph, underrun, &kept.chain.raw) ? culprit : NULL,
			   &kept, &step);
	if (is_kept)
		keep(graph, underrun, &kept, &step);
}
