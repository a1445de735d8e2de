/*
 * --exit=auto. The kernel single-steps a probed ret, which is slow; so a hot function's exit moves
 * to its callers, once all of them are known and can be probed cheaply.
 */
#include "trace/trace.h"

#define HOT_CALLS_PER_TICK 100
/* Many functions that are each less than hot can cost as much together. */
#define CROWD_CALLS_PER_TICK 1000
#define HOT_CALLS_IN_A_CROWD 10
#define QUIET_TICKS 2 /* with no new caller, before the move */
#define MOST_MOVES 3

static void want_returns(struct cbt_trace *trace, int callback, bool wanted)
{
	for (size_t i = 0; i < trace->sites.count; i++)
		if (trace->sites.items[i].role == ROLE_RETURN &&
		    trace->sites.items[i].callback == callback)
			uprobes_want(trace, i, wanted);
}

static void set_flag(struct cbt_trace *trace, int callback, uint32_t flag, bool on)
{
	__u32 *flags = &trace->kernel->state->callbacks[callback].flags;

	STORE(*flags, on ? *flags | flag : *flags & ~flag);
}

void fast_exit_undo(struct cbt_trace *trace, int callback)
{
	struct exit_state *exit = &trace->exits[callback];

	exit->ticks = 0;
	if (exit->stage != EXIT_MOVING && exit->stage != EXIT_FAST)
		return;
	want_returns(trace, callback, true);
	if (uprobes_sync(trace, NULL))
		trace->lost[LOST_PROBES]++;
	set_flag(trace, callback, CALLS_NEED_LANDING, false);
	exit->stage = ++exit->moves < MOST_MOVES ? EXIT_LEARNING : EXIT_STAYS_SLOW;
}

struct uncovered_search {
	int callback;
	bool found;
};

static void find_uncovered(void *context, uint32_t tid, const struct thread *thread)
{
	struct uncovered_search *search = context;

	(void)tid;
	for (size_t i = 0; i < MAX_FRAMES; i++)
		search->found |= thread->frames[i].kind == FRAME_FUNCTION &&
				 thread->frames[i].callback == search->callback &&
				 !(thread->frames[i].flags & FRAME_COVERED);
}

static bool needs_its_returns(struct cbt_trace *trace, int callback)
{
	struct uncovered_search search = { .callback = callback };

	threads_each(trace, find_uncovered, &search);
	return search.found;
}

/* An indirect call site may serve other functions, which then pay for our probe. */
static bool is_passed_too_often(struct cbt_trace *trace, int callback)
{
	struct exit_state *exit = &trace->exits[callback];
	uint64_t hits = 0, before = exit->idle_hits;

	VEC_EACH(cover, &trace->covers)
		if (cover->callback == callback)
			hits += uprobes_idle_hits(trace, cover->site);
	exit->idle_hits = hits;
	/* Until the ret probes are gone, they close each call before its return site sees it. */
	return hits > before + exit->calls * 3 + HOT_CALLS_PER_TICK;
}

static void give_up(struct cbt_trace *trace, int callback)
{
	set_flag(trace, callback, CALLS_REPORT_CALLERS, false);
	/* Open calls that count on a return site are closed by the ret probes too. */
	if (!trace->plan->callbacks.items[callback].leaves_unseen)
		landings_uncover(trace, callback);
}

static void advance(struct cbt_trace *trace, int callback, bool crowded)
{
	struct exit_state *exit = &trace->exits[callback];
	bool hot = exit->calls >= (crowded ? HOT_CALLS_IN_A_CROWD : HOT_CALLS_PER_TICK);

	if (exit->stage != EXIT_SLOW && is_passed_too_often(trace, callback)) {
		fast_exit_undo(trace, callback);
		exit->stage = EXIT_STAYS_SLOW;
	} else if (exit->stage == EXIT_SLOW && hot) {
		set_flag(trace, callback, CALLS_REPORT_CALLERS, true);
		exit->stage = EXIT_LEARNING;
	} else if (exit->stage == EXIT_LEARNING && hot && ++exit->ticks >= QUIET_TICKS) {
		set_flag(trace, callback, CALLS_NEED_LANDING, true);
		exit->stage = EXIT_MOVING;
	} else if (exit->stage == EXIT_MOVING && !needs_its_returns(trace, callback)) {
		want_returns(trace, callback, false);
		exit->stage = EXIT_FAST;
	}
}

void fast_exit_tick(struct cbt_trace *trace)
{
	uint64_t all_calls = 0;

	if (trace->options->exit_method != EXIT_AUTO || trace->flags & CBT_START_STRICT ||
	    !targets_accept_probes(trace))
		return;
	for (size_t i = 0; i < trace->callbacks_applied; i++)
		all_calls += trace->exits[i].calls;
	for (int i = 0; i < (int)trace->callbacks_applied; i++) {
		const struct callback *callback = &trace->plan->callbacks.items[i];

		/* One that can leave unseen has probes on return sites of every quality already. */
		if (callback->kind != CALLBACK_FUNCTION || callback->leaves_unseen ||
		    module_is_go(callback->module)) {
			trace->exits[i].calls = 0;
			continue;
		}
		if (trace->exits[i].stage != EXIT_STAYS_SLOW)
			advance(trace, i, all_calls >= CROWD_CALLS_PER_TICK);
		if (trace->exits[i].stage == EXIT_STAYS_SLOW &&
		    trace->kernel->state->callbacks[i].flags & CALLS_REPORT_CALLERS)
			give_up(trace, i);
		trace->exits[i].calls = 0;
	}
}
