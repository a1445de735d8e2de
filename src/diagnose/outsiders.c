#include "diagnose/outsiders.h"

bool explain_outsiders(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	enum wait_kind wait = call_wait(call);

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
	return false;
}
