#include "diagnose/tracer.h"

/* From this share of the deadline, what the probes usually cost is worth blaming. */
#define NOTABLE_OVERHEAD 0.1

static const struct {
	const char *how, *advice;
} causes[TRACER_CAUSES] = {
	[TRACER_CAUSE_WORK] = { "it worked in that thread",
				"Sample less often, or audit less (--audit none)." },
	[TRACER_CAUSE_TRAP] = { "its probe waited for the address space's lock",
				"Use --passive, which places no probe, while the program maps or "
				"unmaps much memory." },
	[TRACER_CAUSE_LOCK] = { "it held a lock that the thread needed",
				"Use --passive, which leaves the program's memory alone." },
	[TRACER_CAUSE_CORE] = { "it held the core",
				"Keep cbtrace off that thread's cores (taskset)." },
	[TRACER_CAUSE_HOLD] = { "it kept new code waiting for its probes",
				"Attach with -p, which holds no thread, or load the code "
				"earlier." },
};

static enum tracer_cause_kind or_work(enum tracer_cause_kind cause)
{
	return cause > TRACER_CAUSE_WORK ? cause : TRACER_CAUSE_WORK;
}

const char *tracer_deed(enum tracer_cause_kind cause)
{
	return causes[or_work(cause)].how;
}

static bool blame_tracer(struct problem *problem, const struct stall *stall,
			 enum tracer_cause_kind cause, uint64_t ns)
{
	if (call_culprit(stall->call) == CULPRIT_TRACER)
		blame_thread(problem, &stall->call->culprit, NULL);
	else
		problem->blame.name = "cbtrace";
	problem->advice = causes[cause].advice;
	evidence_number(problem, "tracer_ns", ns);
	return problem_is(problem, stall, "tracer", "cbtrace itself delayed %s by %s: %s.",
			  stall->name, text_time(ns).text, causes[cause].how);
}

/* The traps and programs of every call are not timed one by one, but estimated. */
static bool probes_made_it_late(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	uint64_t overhead;

	/* A spin lasts as long with the probes as without. */
	if (call->cause != CAUSE_CPU || call->duration_ns <= call->deadline_ns || call_spins(call))
		return false;
	overhead = node_overhead_ns(stall->snapshot, stall->node);
	if (call->duration_ns - call->deadline_ns > overhead ||
	    ratio(overhead, call->deadline_ns) < NOTABLE_OVERHEAD)
		return false;
	problem->blame.name = "cbtrace";
	problem->advice = "Trace fewer callbacks, or audit less (--audit none).";
	evidence_number(problem, "overhead_ns", overhead);
	return problem_is(problem, stall, "tracer",
			  "%s would have been on time without the %s that tracing adds to a call.",
			  stall->name, text_time(overhead).text);
}

bool explain_tracer(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	bool blocked = call->cause == CAUSE_BLOCKED;

	if (call_was_held_up(call) || (blocked && call->tracer_cause == TRACER_CAUSE_HOLD &&
				       call_culprit(call) == CULPRIT_TRACER))
		return blame_tracer(problem, stall, or_work(call->tracer_cause), call->tracer_ns);
	/* Older files have no measure of our time. Nor has a wait for us to read a pipe. */
	if (call_culprit(call) == CULPRIT_TRACER && !call->throttled &&
	    (blocked || call->tracer_cause == TRACER_CAUSE_UNRECORDED))
		return blame_tracer(problem, stall, blocked ? TRACER_CAUSE_LOCK : TRACER_CAUSE_CORE,
				    call->episode_ns ?: call->breakdown[call->cause]);
	return probes_made_it_late(problem, stall);
}
