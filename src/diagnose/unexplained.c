#include "diagnose/unexplained.h"

#include "diagnose/chain/links.h"

static bool explain_gap(struct problem *problem, const struct stall *stall)
{
	size_t end = chain_end(stall->call);

	if (end && call_wait(stall->call) != WAIT_NO_SYSCALL) {
		const struct thread_info *last = &stall->call->chain.items[end].thread;

		problem->advice = texts_format(
			stall->texts,
			"The delay began outside this process: trace the one that has %s, and look "
			"at its device or timer.",
			last->comm ?: "that thread");
		return problem_is(problem, stall, UNEXPLAINED,
				  "%s was woken late. The delay goes back to %s, which %s.",
				  stall->name, thread_text(stall->snapshot, last).text,
				  link_deed(stall->snapshot, stall->call, end).text);
	}
	if (call_culprit(stall->call) == CULPRIT_THREAD &&
	    call_wait(stall->call) != WAIT_FOR_CORE && call_wait(stall->call) != WAIT_NO_SYSCALL) {
		problem->advice = "Another process woke it late: trace that one, and any client "
				  "that runs before this one.";
		return problem_is(problem, stall, UNEXPLAINED,
				  "%s was woken late by %s, which may only have passed a delay on.",
				  stall->name, culprit_text(stall));
	}
	problem->advice = "The delay came between calls: look at what wakes the thread, and at "
			  "what else it does (--whole-thread).";
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s was not called in time, for a reason that was not seen.",
			  stall->name);
}

bool explain_unexplained(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (call->cause == CAUSE_GAP)
		return explain_gap(problem, stall);
	if (call->cause == CAUSE_BLOCKED) {
		problem->advice = "Look for a stop by a signal or a debugger, a frozen cgroup, and "
				  "page faults (--audit faults).";
		return problem_is(problem, stall, UNEXPLAINED,
				  "%s was asleep, in no syscall that was seen.", stall->name);
	}
	if (call_culprit(call) == CULPRIT_IDLE_CORE) {
		problem->advice =
			"Look at which cores it may use (taskset), and at what ran on them.";
		return problem_is(problem, stall, UNEXPLAINED,
				  "%s was ready to run, yet its core stayed idle.", stall->name);
	}
	problem->advice = "Look at what else ran on that core (-f late), and in a virtual machine "
			  "at the host.";
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s waited for a core, whose holder was not seen.", stall->name);
}
