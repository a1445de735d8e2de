#include "diagnose/outsiders.h"

/* From this share of the deadline, what the probes cost is worth blaming. */
#define NOTABLE_OVERHEAD 0.1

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

bool explain_outsiders(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	enum wait_kind wait = call_wait(call);

	if (call_culprit(call) == CULPRIT_TRACER && !call->throttled) {
		blame_thread(problem, &call->culprit, NULL);
		problem->advice = "Keep cbtrace off that thread's cores (taskset), and attach to "
				  "the program once it runs.";
		return problem_is(problem, stall, "tracer", "cbtrace itself held %s up.",
				  stall->name);
	}
	/* A signal may also be how a thread is told of its work, but not in these two waits. */
	if (call_culprit(call) == CULPRIT_THREAD &&
	    stack_action(call->culprit_stack) == ACTION_SIGNAL &&
	    (wait == WAIT_NO_SYSCALL || wait == WAIT_SLEEP)) {
		blame_thread(problem, &call->culprit, call->culprit_stack);
		problem->advice = "Find out what stops the process: job control, a debugger or a "
				  "CPU limiter.";
		return problem_is(problem, stall, "stopped",
				  "%s was stopped until %s sent it a signal.", stall->name,
				  culprit_text(stall));
	}
	return probes_made_it_late(problem, stall);
}
