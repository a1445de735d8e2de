#include "session/fast_exit.h"

#include "kernel/control.h"
#include "kernel/processes.h"

#define HOT_CALLS_PER_TICK 100
/* Many functions that are each less than hot can cost as much together. */
#define CROWD_CALLS_PER_TICK 1000
#define HOT_CALLS_IN_A_CROWD 10
#define QUIET_TICKS 2 /* with no new caller, before the move */
#define MOST_MOVES 3

void fast_exit_rule_out(struct fast_exits *exits, int callback)
{
	exits->callbacks[callback].stage = EXIT_STAYS_SLOW;
}

void fast_exit_count_calls(struct fast_exits *exits, int callback, uint64_t calls)
{
	exits->callbacks[callback].calls += calls;
}

static void want_returns(struct fast_exits *exits, int callback, bool wanted)
{
	for (size_t i = 0; i < exits->uprobes->sites.count; i++)
		if (exits->uprobes->sites.items[i].role == ROLE_RETURN &&
		    exits->uprobes->sites.items[i].callback == callback)
			uprobes_want(exits->uprobes, i, wanted);
}

/* IS_SETBACK: the callback itself has made the move fail, which it may do only so often. */
static void undo(struct fast_exits *exits, int callback, bool is_setback)
{
	struct exit_state *exit = &exits->callbacks[callback];
	struct cbt_error error;

	exit->ticks = 0;
	if (exit->stage != EXIT_MOVING && exit->stage != EXIT_FAST)
		return;
	want_returns(exits, callback, true);
	if (uprobes_sync(exits->uprobes, &error))
		admit_failed_probe(exits->services, &error);
	kernel_set_callback_flag(exits->services->kernel, callback, CALLS_NEED_RETURN_SITE, false);
	exit->moves += is_setback;
	exit->stage = exit->moves < MOST_MOVES ? EXIT_LEARNING : EXIT_STAYS_SLOW;
}

void fast_exit_undo_all(struct fast_exits *exits)
{
	for (int i = 0; i < (int)exits->services->plan->callbacks.count; i++)
		undo(exits, i, false);
}

void fast_exit_add_caller(struct fast_exits *exits, const struct target *target,
			  const struct caller_record *record)
{
	int index = (int)record->callback;
	const struct callback *callback = &exits->services->plan->callbacks.items[index];

	/* Its ret probes still serve, and moving them is only for speed. */
	if (exits->callbacks[index].stage == EXIT_LEARNING && !uprobes_can_be_added(exits->uprobes))
		return;
	undo(exits, index, true);
	if (return_sites_add(exits->return_sites, index, target, record->return_address))
		return;
	fast_exit_rule_out(exits, index);
	if (callback->leaves_unseen)
		notify(exits->services->notices, CBT_NOTICE_WARNING,
		       "%s may end by jumping elsewhere, and one of its callers cannot be probed: "
		       "calls that end so are counted as untimed",
		       callback->name);
}

static bool needs_its_returns(struct fast_exits *exits, int callback)
{
	struct open_call_list calls = kernel_list_open_calls(exits->services->kernel);
	bool needed = calls.missing;

	VEC_EACH(call, &calls)
		needed |= call->callback == callback && !call->has_return_site;
	return needed;
}

/* An indirect call site may serve other functions, which then pay for our probe. */
static bool is_passed_too_often(struct fast_exits *exits, int callback)
{
	struct exit_state *exit = &exits->callbacks[callback];
	uint64_t before = exit->idle_hits;

	exit->idle_hits = return_sites_idle_hits(exits->return_sites, callback);
	/* Until the ret probes are gone, they close each call before its return site sees it. */
	return exit->idle_hits > before + exit->calls * 3 + HOT_CALLS_PER_TICK;
}

static void learn_callers(struct fast_exits *exits, int callback, bool on)
{
	exits->callbacks[callback].learns_callers = on;
	kernel_set_callback_flag(exits->services->kernel, callback, CALLS_REPORT_CALLERS, on);
	/* Open calls that count on a return site are closed by the ret probes too. */
	if (!on)
		return_sites_remove(exits->return_sites, callback);
}

static void advance(struct fast_exits *exits, int callback, bool crowded)
{
	struct exit_state *exit = &exits->callbacks[callback];
	/* A single step takes longer than many a stage, and is counted as that stage's time. */
	bool is_stage = exits->services->plan->callbacks.items[callback].stage.call;
	bool hot = exit->calls >= (crowded || is_stage ? HOT_CALLS_IN_A_CROWD : HOT_CALLS_PER_TICK);

	if (exit->stage != EXIT_SLOW && is_passed_too_often(exits, callback)) {
		undo(exits, callback, true);
		exit->stage = EXIT_STAYS_SLOW;
	} else if (exit->stage == EXIT_SLOW && hot) {
		learn_callers(exits, callback, true);
		exit->stage = EXIT_LEARNING;
	} else if (exit->stage == EXIT_LEARNING && hot && ++exit->ticks >= QUIET_TICKS) {
		kernel_set_callback_flag(exits->services->kernel, callback, CALLS_NEED_RETURN_SITE,
					 true);
		exit->stage = EXIT_MOVING;
	} else if (exit->stage == EXIT_MOVING && !needs_its_returns(exits, callback)) {
		want_returns(exits, callback, false);
		exit->stage = EXIT_FAST;
	}
}

void fast_exit_tick(struct fast_exits *exits)
{
	const struct services *services = exits->services;
	uint64_t all_calls = 0;

	if (services->options->exit_method != EXIT_AUTO || services->flags & CBT_START_STRICT ||
	    !uprobes_can_be_added(exits->uprobes))
		return;
	for (size_t i = 0; i < services->plan->callbacks.count; i++) {
		const struct stage_setup *stage = &services->plan->callbacks.items[i].stage;

		all_calls += exits->callbacks[i].calls;
		/* It has no node to be counted in, and comes with the buffers. */
		if (stage->call == CALL_CLOCK_WAIT)
			exits->callbacks[i].calls = exits->callbacks[stage->node_callback].calls;
	}
	for (int i = 0; i < (int)services->plan->callbacks.count; i++) {
		const struct callback *callback = &services->plan->callbacks.items[i];
		struct exit_state *exit = &exits->callbacks[i];

		/* One that can leave unseen has probes on return sites of every quality already. */
		if (callback->kind == CALLBACK_FUNCTION && !callback->leaves_unseen &&
		    !callback->leaves_by_branches && !module_is_go(callback->module) &&
		    exit->stage != EXIT_STAYS_SLOW)
			advance(exits, i, all_calls >= CROWD_CALLS_PER_TICK);
		if (exit->stage == EXIT_STAYS_SLOW && exit->learns_callers)
			learn_callers(exits, i, false);
		exit->calls = 0;
	}
}
