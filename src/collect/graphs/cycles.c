#include "collect/graphs/cycles.h"

#include "base/clock.h"
#include "collect/graphs/blame.h"

#include <sys/param.h>

/* A run that has not ended by then is counted as it stands. */
#define LONGEST_WAIT_NS SECOND
/* Forged times must not use up our memory. */
#define MOST_OPEN_CYCLES 4096
#define MOST_RUNS (2 * MOST_MEMBERS)
#define RUNS_PER_THREAD_SEARCH 256
/* Of a period. A graph that gains less in a cycle is not catching up. */
#define LEAST_GAIN_SHARE 50

void turns_add(struct turns *turns, const struct graph_run_record *record)
{
	turns->items[turns->count++ % RECENT_TURNS] = (struct turn){
		{ record->thread, record->who, record->signal, .to = record->header.at },
		record->start,
		record->stolen,
	};
}

const struct turn *turns_find(const struct turns *turns, const struct run *run)
{
	const struct turn *best = NULL;
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < MIN(turns->count, RECENT_TURNS); i++) {
		const struct turn *turn = &turns->items[i];
		uint64_t distance = turn->time.to - turn->start;

		if (turn->start > run->start || turn->time.to + SLACK_NS < run->end ||
		    turn->time.to < run->start || (run->tid && (int)turn->time.who.tid != run->tid))
			continue;
		/* Another process's thread will do only if none of its own does. */
		if ((int)turn->time.who.pid != run->member->pid)
			distance += UINT32_MAX;
		if (distance < least) {
			least = distance;
			best = turn;
		}
	}
	return best;
}

const struct turn *turns_find_before(const struct turns *turns, const struct run *run)
{
	uint32_t tid = run->tid ? (uint32_t)run->tid : run->member->thread.tid;

	for (size_t age = 1; tid && age <= MIN(turns->count, RECENT_TURNS); age++) {
		const struct turn *turn = &turns->items[(turns->count - age) % RECENT_TURNS];

		if (turn->time.who.tid == tid && turn->time.to <= run->end)
			return turn;
	}
	return NULL;
}

static uint64_t start_of(const struct cycle *cycle)
{
	return cycle->runs.items[0].start;
}

static struct cycle *cycle_of(const struct cycles *cycles, uint64_t serial)
{
	uint64_t age = cycles->last_serial - serial;

	return age < cycles->open.count ? &cycles->open.items[cycles->open.count - 1 - age] : NULL;
}

struct run *cycles_find(const struct cycles *cycles, struct run_id id)
{
	const struct cycle *cycle = cycle_of(cycles, id.cycle);

	return cycle && cycle->runs.items[id.index].member ? &cycle->runs.items[id.index] : NULL;
}

static uint64_t latest_start(const struct cycles *cycles)
{
	return cycles->open.count ? start_of(&cycles->open.items[cycles->open.count - 1]) : 0;
}

struct run_id cycles_begin(struct cycles *cycles, struct live_member *driver, uint64_t due,
			   uint64_t start, uint64_t period)
{
	struct run run = { driver, MIN(due, start), start, .woken_by = NO_STEP };
	struct cycle cycle = { cycles->last_serial + 1, period,
			       .is_freewheeling = cycles->is_freewheeling };

	if (start <= latest_start(cycles))
		return (struct run_id){ 0 };
	if (cycles->open.count == MOST_OPEN_CYCLES)
		cycles_flush(cycles, start);
	if (VEC_APPEND(&cycle.runs, &run, 1) && VEC_APPEND(&cycles->open, &cycle, 1))
		return (struct run_id){ ++cycles->last_serial, 0 };
	VEC_FREE(&cycle.runs);
	cycles->graph->books->out_of_memory = true;
	return (struct run_id){ 0 };
}

struct run_id cycles_signal(struct cycles *cycles, struct live_member *member, struct run_id waker,
			    uint64_t at)
{
	struct cycle *cycle = cycle_of(cycles, waker.cycle);
	struct run run = { member, at, .woken_by = cycle ? (int)waker.index : NO_STEP };

	for (size_t i = cycles->open.count; cycles->open.items && !cycle && i--;)
		if (start_of(&cycles->open.items[i]) <= at)
			cycle = &cycles->open.items[i];
	if (!cycle || at < start_of(cycle) || cycle->runs.count == MOST_RUNS ||
	    !VEC_APPEND(&cycle->runs, &run, 1))
		return (struct run_id){ 0 };
	return (struct run_id){ cycle->serial, cycle->runs.count - 1 };
}

static const struct run *run_in(const struct cycle *cycle, const struct live_member *member)
{
	VEC_EACH(run, &cycle->runs)
		if (run->member == member)
			return run;
	return NULL;
}

struct run_id cycles_find_ended(const struct cycles *cycles, const struct live_member *member,
				uint64_t from, uint64_t to)
{
	struct run_id found = { 0 };

	VEC_EACH(cycle, &cycles->open) {
		const struct run *run = run_in(cycle, member);

		if (run && run->end > from && run->end < to)
			found = (struct run_id){ cycle->serial, run - cycle->runs.items };
	}
	return found;
}

bool cycles_involve(const struct cycles *cycles, const struct live_member *member)
{
	VEC_EACH(cycle, &cycles->open)
		if (run_in(cycle, member))
			return true;
	return false;
}

/* The run that ended last, with those that have not ended cut off at NOW. */
static const struct run *close_runs(struct cycle *cycle, uint64_t now)
{
	const struct run *last = cycle->runs.items;

	VEC_EACH(run, &cycle->runs) {
		if (!run->member)
			continue;
		run->is_cut_off |= !run->end;
		run->start = MAX(run->signal, run->start ?: now);
		run->end = MAX(run->start, run->end ?: now);
		if (run->end > last->end)
			last = run;
	}
	return last;
}

/* Its thread tells of its start only when it next sleeps, but the scheduler's log has it. */
static void recover_unended_start(const struct cycles *cycles, struct run *run)
{
	const struct turn *turn = turns_find_before(cycles->turns, run);
	const struct history *history =
		turn ? chains_history(cycles->graph->books->chains, run->signal, run->end) : NULL;
	phase_list phases = { 0 };

	if (history && history->whole_since <= run->signal)
		history_of_thread(history, turn->time.thread, run->signal, run->end, &phases);
	VEC_EACH(phase, &phases)
		if (phase->state == LINK_RUNNING)
			run->start = MIN(run->start, MAX(phase->from, run->signal));
	VEC_FREE(&phases);
}

/* Of several such runs on one thread, the one that was late is the last to start again. */
static void recover_starts(const struct cycles *cycles, struct cycle *cycle)
{
	VEC_EACH(run, &cycle->runs) {
		const struct turn *turn = run->member && run->may_have_begun_earlier
						  ? turns_find(cycles->turns, run)
						  : NULL;
		bool is_untold = run->is_cut_off ? run->start > run->signal + LONGEST_WAIT_NS / 2
						 : run->may_have_begun_earlier && !turn &&
							   run->start > run->signal + cycle->period;

		VEC_EACH(other, &cycle->runs)
			if (turn && other->member && other->may_have_begun_earlier &&
			    other->end > run->end && other->end <= turn->time.to &&
			    other->member->pid == run->member->pid)
				turn = NULL;
		if (turn)
			run->start = MAX(turn->start, run->signal);
		else if (run->member && is_untold)
			recover_unended_start(cycles, run);
	}
}

/* The search is long, and a thread seldom changes its policy once it has begun. */
static void note_thread(const struct cycles *cycles, const struct run *run)
{
	uint64_t runs = run->member->runs;
	bool is_due = runs < RUNS_PER_THREAD_SEARCH ? !(runs & (runs - 1))
						    : runs % RUNS_PER_THREAD_SEARCH == 0;
	const struct turn *turn = is_due ? turns_find(cycles->turns, run) : NULL;

	if (turn && (int)turn->time.who.pid == run->member->pid)
		run->member->thread = turn->time.who;
}

static const struct run *next_run_of(const struct cycles *cycles, const struct cycle *cycle,
				     const struct live_member *member)
{
	const struct run *run = NULL;

	while (!run && ++cycle < cycles->open.items + cycles->open.count)
		run = run_in(cycle, member);
	return run;
}

/* A newcomer has no usual time yet, or that of idle cycles: it is what it takes twice running. */
static void learn_from_newcomers(const struct cycles *cycles, const struct cycle *cycle)
{
	VEC_EACH(run, &cycle->runs) {
		const struct run *next = run->member && run->member->runs < FIRST_RUNS
						 ? next_run_of(cycles, cycle, run->member)
						 : NULL;
		uint64_t busy = run->end - run->start;

		if (next && next->start && next->end > next->start + busy * 3 / 4 &&
		    busy > run->member->usual_busy)
			run->member->usual_busy = busy;
	}
}

static uint64_t work_up_to(const struct cycle *cycle, const struct run *run)
{
	uint64_t work = run->end - run->start;

	while (run->woken_by != NO_STEP) {
		run = &cycle->runs.items[run->woken_by];
		work += run->member ? run->end - run->start : 0;
	}
	return work;
}

/* A hang counts once for each whole second. */
static bool ends_a_hang(const struct cycle *cycle)
{
	VEC_EACH(run, &cycle->runs)
		if (run->member && run->is_remainder &&
		    run->end - run->signal < LONGEST_WAIT_NS * 9 / 10)
			return true;
	return false;
}

/* Whether it is late only because it began behind an xrun's stall, and so is part of that xrun. */
static bool catches_up(const struct cycles *cycles, const struct cycle *cycle,
		       const struct run *last)
{
	const struct run *driver = cycle->runs.items;
	uint64_t period = cycle->period;

	return driver->signal < cycles->stall_end && work_up_to(cycle, last) <= period &&
	       (driver->start >= driver->signal + period ||
		last->end + period / LEAST_GAIN_SHARE < cycles->stall_end + period);
}

/* Of the runs that were late and did not just catch up, the last to end; or NULL. */
static const struct run *find_overrun(const struct cycles *cycles, const struct cycle *cycle,
				      uint64_t deadline)
{
	const struct run *last = NULL;

	VEC_EACH(run, &cycle->runs)
		if (run->member && run->end > (last ? last->end : deadline) &&
		    !catches_up(cycles, cycle, run))
			last = run;
	return last;
}

/* NEXT is when the next cycle began, or 0. */
static void count_cycle(struct cycles *cycles, struct cycle *cycle, uint64_t next, uint64_t now)
{
	const struct run *last = close_runs(cycle, now), *overrun;
	struct run *driver = cycle->runs.items;
	uint64_t deadline = driver->start + cycle->period;
	bool is_late;

	recover_starts(cycles, cycle);
	learn_from_newcomers(cycles, cycle);
	/* A cycle that the next cut short was due a period before that, whatever was expected. */
	if (next > cycle->period && last->end > next)
		driver->signal = MIN(driver->signal, next - cycle->period);
	/* A driver that was late by a whole period has missed one already. */
	if (driver->start - driver->signal >= cycle->period)
		deadline = driver->signal + cycle->period;
	else if (next)
		deadline = MIN(deadline, next);
	is_late = last->end > deadline;
	overrun = is_late && !ends_a_hang(cycle) ? find_overrun(cycles, cycle, deadline) : NULL;
	if (overrun)
		blame_xrun(cycles, cycle, overrun, deadline);
	if (next && last->end > next && cycles->skips_late_members)
		cycle[1].lacks_member = !run_in(cycle + 1, last->member);
	if (is_late)
		cycles->stall_end = MAX(cycles->stall_end, last->end);
	cycles->graph->last_cycle_at = driver->start;
	books_count_cycle(cycles->graph, last->end - driver->start,
			  is_late || cycle->lacks_member ||
				  driver->start + cycle->period < cycles->stall_end);
	VEC_EACH(run, &cycle->runs) {
		if (!run->member)
			continue;
		note_thread(cycles, run);
		books_count_run(cycles->graph, run->member,
				run == driver ? 0 : run->signal - driver->start + 1,
				run->start - run->signal, run->end - run->start);
	}
}

/*
 * A thread tells of its turn only after it has caught up, which may take a cycle more. A newcomer
 * is judged by its next run, which may be left out once.
 */
static bool is_settled(const struct cycle *cycle, uint64_t now)
{
	uint64_t end = start_of(cycle) + cycle->period;
	bool has_newcomer = false;

	VEC_EACH(run, &cycle->runs) {
		if (!run->member)
			continue;
		end = MAX(end, run->end ?: start_of(cycle) + LONGEST_WAIT_NS);
		has_newcomer |= run->member->runs < FIRST_RUNS;
	}
	return now > end + (has_newcomer ? 4 : 2) * cycle->period;
}

static void count_oldest(struct cycles *cycles, size_t count, uint64_t now)
{
	struct cycle *open = cycles->open.items;

	for (size_t i = 0; i < count; i++) {
		bool has_next = i + 1 < cycles->open.count && !open[i + 1].is_freewheeling;

		if (!open[i].is_freewheeling)
			count_cycle(cycles, &open[i], has_next ? start_of(&open[i + 1]) : 0, now);
		VEC_FREE(&open[i].runs);
	}
	VEC_KEEP(cycle, &cycles->open, cycle->runs.count);
}

void cycles_settle(struct cycles *cycles, uint64_t now)
{
	size_t count = 0;

	while (count < cycles->open.count && is_settled(&cycles->open.items[count], now))
		count++;
	if (count)
		count_oldest(cycles, count, now);
}

void cycles_flush(struct cycles *cycles, uint64_t now)
{
	count_oldest(cycles, cycles->open.count, now);
}

void cycles_free(struct cycles *cycles)
{
	VEC_EACH(cycle, &cycles->open)
		VEC_FREE(&cycle->runs);
	VEC_FREE(&cycles->open);
}
