#include "diagnose/memory.h"

/* A fault waits for that lock before the handler is entered, so it is asleep in no syscall. */
static bool waited_for_address_space(const struct call *call)
{
	return call->cause == CAUSE_BLOCKED && call_wait(call) == WAIT_NO_SYSCALL &&
	       call_culprit(call) == CULPRIT_THREAD &&
	       stack_action(call->culprit_stack) == ACTION_REMAP;
}

bool explain_memory(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (waited_for_address_space(call)) {
		blame_thread(problem, &call->culprit, call->culprit_stack);
		problem->advice = "Do not fork or map much memory while the stream runs: use "
				  "posix_spawn, and touch and lock memory beforehand (mlockall).";
		return problem_is(problem, stall, "page_faults",
				  "A page fault of %s waited while %s changed the address space.",
				  stall->name, culprit_text(stall));
	}
	if (call->cause != CAUSE_FAULT)
		return false;
	blame_callback(problem, stall, stall->node);
	problem->advice = call->major_faults ? "Memory was read from disk: load it beforehand and "
					       "lock it (mlockall)."
					     : ADVICE_ON_FAULTS;
	evidence_number(problem, "minor_faults", call->minor_faults);
	evidence_number(problem, "major_faults", call->major_faults);
	return problem_is(problem, stall, "page_faults", "%s spent its time in page faults%s.",
			  stall->name, caller_text(", under ", call->stack).text);
}
