#include "collect/graphs/blame.h"

#include <sys/param.h>

/* In a graph that hardly fits anyway, any little delay would do: it takes this share of a period.
 */
#define NOTABLE_SHARE 10

static uint64_t beyond(uint64_t value, uint64_t usual)
{
	return value > usual ? value - usual : 0;
}

static uint64_t excess_wait(const struct run *run)
{
	return beyond(run->start - run->signal, run->member->usual_wait);
}

static uint64_t excess_work(const struct run *run)
{
	return beyond(run->end - run->start, run->member->usual_busy);
}

static uint64_t excess(const struct run *run)
{
	return excess_wait(run) + excess_work(run);
}

static bool is_overloaded(const struct run *run, uint64_t period)
{
	return run->member->usual_busy > period;
}

static const struct run *waker_of(const struct cycle *cycle, const struct run *run)
{
	const struct run *waker =
		run->woken_by == NO_STEP ? NULL : &cycle->runs.items[run->woken_by];

	if (waker && waker->member)
		return waker;
	return run == cycle->runs.items ? NULL : cycle->runs.items;
}

/* A member that waits for its thread or its core may be behind one of another branch. */
static const struct run *find_obstacle(const struct cycle *cycle, const struct run *waiter)
{
	VEC_EACH(run, &cycle->runs)
		if (run->member && run != waiter && run->end <= waiter->start + SLACK_NS &&
		    MIN(beyond(run->end, MAX(run->start, waiter->signal)), excess_work(run)) >
			    excess(waiter) / 2)
			return run;
	return waiter;
}

/* NULL if the cycle's usual work, or many small delays, made it late. */
static const struct run *find_culprit(const struct cycle *cycle, const struct run *last,
				      uint64_t over_ns)
{
	const struct run *worst = last, *largest = last;

	for (const struct run *run = last; run; run = waker_of(cycle, run)) {
		if (excess(run) > excess(worst))
			worst = run;
		if (run->member->usual_busy > largest->member->usual_busy)
			largest = run;
	}
	if (excess(worst) >= MAX(cycle->period / NOTABLE_SHARE, over_ns / 2))
		return find_obstacle(cycle, worst);
	return is_overloaded(largest, cycle->period) ? largest : NULL;
}

/* Even a member that reaches no output can keep one that does from its core. */
static bool is_heard(const struct cycles *cycles, const struct cycle *cycle, uint64_t deadline)
{
	VEC_EACH(run, &cycle->runs)
		if (run->member && run->end > deadline &&
		    !(cycles->reaches_no_output &&
		      cycles->reaches_no_output(cycles->context, run->member)))
			return true;
	return false;
}

static void time_step(struct glitch_step *step, const struct run *run)
{
	step->start_ns = (int64_t)run->signal;
	step->wait_ns = run->start - run->signal;
	step->busy_ns = run->end - run->start;
}

/* PLACES gets each run's index among the steps. */
static void add_steps(const struct cycles *cycles, const struct cycle *cycle, int *places,
		      struct kept_glitch *glitch)
{
	VEC_EACH(run, &cycle->runs) {
		struct glitch_step *step =
			run->member ? books_add_step(cycles->graph, glitch, run->member) : NULL;
		const struct turn *turn = step && !run->tid ? turns_find(cycles->turns, run) : NULL;

		places[run - cycle->runs.items] = step ? (int)glitch->steps.count - 1 : NO_STEP;
		if (!step)
			continue;
		step->tid = turn ? (int)turn->time.who.tid : run->tid ?: (int)run->member->thread.tid;
		if (turn && !step->pid)
			step->pid = (int)turn->time.who.pid;
		time_step(step, run);
		step->woken_by = run->woken_by == NO_STEP ? NO_STEP : places[run->woken_by];
	}
}

/* A run's end may be an estimate, but none ends in a sleep. Only the wake-up names the cause. */
static uint64_t end_when_awake(const struct cycles *cycles, const struct run *run,
			       const struct lost_time *turn)
{
	const struct history *history =
		chains_history(cycles->graph->books->chains, run->signal, turn->to);
	uint64_t end = run->end;
	phase_list phases = { 0 };

	if (history)
		history_of_thread(history, turn->thread, run->start, turn->to, &phases);
	VEC_EACH(phase, &phases)
		if (phase->state == LINK_ASLEEP && phase->from < run->end)
			end = MAX(end, phase->to);
	VEC_FREE(&phases);
	return end;
}

static void follow_culprit(const struct cycles *cycles, const struct run *culprit,
			   struct kept_glitch *kept)
{
	const struct turn *own = culprit->is_cut_off ? NULL : turns_find(cycles->turns, culprit);
	/* A thread that is behind may go from run to run without a sleep. */
	const struct turn *turn = own ?: turns_find_before(cycles->turns, culprit);
	struct books *books = cycles->graph->books;
	struct lost_time lost;

	if (!turn || (culprit->is_cut_off &&
		      books->look_for_stop(books->collector, (int)turn->time.who.pid,
					   (int)turn->time.who.tid, culprit->signal, culprit->end)))
		return;
	lost = turn->time;
	lost.from = excess_wait(culprit) > excess_work(culprit) ? culprit->signal : culprit->start;
	lost.to = own ? end_when_awake(cycles, culprit, &own->time) : culprit->end;
	lost.usual_ns = is_overloaded(culprit, kept->glitch.period_ns)
				? 1
				: MAX(culprit->member->usual_busy, 1);
	kept->glitch.stolen_ns = own ? MIN(own->stolen, lost.to - lost.from) : 0;
	books_follow_culprit(cycles->graph, kept, &lost);
}

bool wait_for_core_is_own_fault(const struct raw_chain *chain)
{
	const struct raw_link *own = chain->links;

	return chain->count > 1 &&
	       (own[1].who.pid == own->who.pid || (!own->who.priority && !own[1].who.in_kernel));
}

/* It is not if the machine, or another process against a real-time thread, kept it from running. */
static bool is_at_fault(const struct run *culprit, const struct kept_glitch *kept)
{
	const struct raw_link *own = kept->chain.raw.links;
	struct glitch_step step = books_step_of(culprit->member).step;

	time_step(&step, culprit);
	if (was_stolen_from(&kept->glitch, &step))
		return false;
	if (!kept->chain.raw.count)
		return !culprit->member->is_driver && excess_work(culprit) >= excess_wait(culprit);
	if (own->state == LINK_READY)
		return wait_for_core_is_own_fault(&kept->chain.raw);
	if (own->state == LINK_RUNNING)
		return worked_too_long(culprit->end - culprit->start, culprit->member->usual_busy,
				       kept->glitch.period_ns);
	/* Asleep before its start, it had not been woken yet. */
	return excess_work(culprit) >= excess_wait(culprit);
}

static void keep(const struct cycles *cycles, const struct cycle *cycle, const struct run *last,
		 const struct run *culprit, struct kept_glitch *kept)
{
	const struct run *runs = cycle->runs.items;
	int *places = calloc(cycle->runs.count, sizeof(*places));

	cycles->graph->books->out_of_memory |= !places;
	if (!places)
		return;
	add_steps(cycles, cycle, places, kept);
	for (const struct run *run = last; run; run = waker_of(cycle, run))
		if (places[run - runs] != NO_STEP)
			kept->steps.items[places[run - runs]].step.critical = true;
	kept->glitch.culprit = culprit ? places[culprit - runs] : NO_STEP;
	books_keep_glitch(cycles->graph, kept);
	free(places);
}

void blame_xrun(const struct cycles *cycles, const struct cycle *cycle, const struct run *last,
		uint64_t deadline)
{
	struct kept_glitch kept = { .glitch = { .kind = GLITCH_XRUN,
						.at_ns = (int64_t)deadline,
						.over_ns = last->end - deadline,
						.period_ns = cycle->period,
						.heard = is_heard(cycles, cycle, deadline) } };
	const struct run *culprit = find_culprit(cycle, last, kept.glitch.over_ns);
	bool is_kept = books_would_keep(cycles->graph->books, kept.glitch.over_ns);
	/* That may happen in every cycle, and needs no look at the scheduler's log. */
	bool is_usual = culprit && is_overloaded(culprit, cycle->period);
	struct kept_step step;

	cycles->graph->last_xrun_at = last->end;
	if (culprit && (is_kept || !is_usual))
		follow_culprit(cycles, culprit, &kept);
	if (culprit) {
		step = books_step_of(culprit->member);
		time_step(&step.step, culprit);
	}
	books_count_glitch(cycles->graph,
			   culprit && (is_usual || is_at_fault(culprit, &kept)) ? culprit->member
										: NULL,
			   &kept, culprit ? &step : NULL);
	if (is_kept)
		keep(cycles, cycle, last, culprit, &kept);
}
