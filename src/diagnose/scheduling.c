#include "diagnose/scheduling.h"

#define HIGHEST_PRIORITY 99

void explain_no_realtime(struct problem *problem, const struct stall *stall, const char *outcome)
{
	const struct thread_info *thread = stall->thread;

	blame_thread(problem, thread, NULL);
	problem->advice = "Any busy program can delay it. Let it have SCHED_FIFO (ulimit -r, or "
			  "rtkit).";
	evidence_text(problem, "policy", thread->policy);
	problem_is(problem, stall, "no_realtime",
		   "%s runs without a real-time policy (thread %d, %s)%s.", stall->name,
		   thread->tid, thread->policy, outcome);
}

static bool explain_preemption(struct problem *problem, const struct stall *stall)
{
	const struct thread_info *holder = &stall->call->culprit;

	blame_thread(problem, holder, stall->call->culprit_stack);
	problem->advice =
		holder->priority < HIGHEST_PRIORITY && thread_policy(holder) == POLICY_REAL_TIME
			? "Give the callback's thread a higher priority than that one (chrt), or "
			  "keep the two on different cores (taskset)."
			: "Lower that thread's priority (chrt), or keep the two on different cores "
			  "(taskset).";
	return problem_is(problem, stall, "preempted", "%s was kept off its core by %s.",
			  stall->name, culprit_text(stall));
}

/* The holder may have been in the kernel, boosted by a lock, or run by the fair server. */
static bool explain_lesser_holder(struct problem *problem, const struct stall *stall)
{
	bool fair_server = machine_throttler(stall->snapshot) == THROTTLER_FAIR_SERVER &&
			   !has_real_time_policy(&stall->call->culprit);

	problem->advice = texts_format(
		stall->texts, "%s%sIn a virtual machine, look at the host.",
		machine_preempts_kernel(stall->snapshot)
			? ""
			: "If that thread was in the kernel, boot with preempt=full. ",
		fair_server ? "If real-time threads keep that core busy, the fair server ran it. "
			    : "");
	evidence_text(problem, "preempt", machine_fact(stall->snapshot, "preempt"));
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s waited for a core held by %s, which should have given way.",
			  stall->name, culprit_text(stall));
}

static bool outranks(const struct thread_info *holder, const struct thread_info *thread)
{
	if (thread_policy(holder) != thread_policy(thread))
		return has_real_time_policy(holder) &&
		       thread_policy(holder) > thread_policy(thread);
	return has_real_time_policy(holder) && holder->priority >= thread->priority;
}

bool explain_scheduling(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	enum policy_class policy = thread_policy(stall->thread);
	enum culprit_kind holder = call_culprit(call);

	if (call->cause != CAUSE_PREEMPTED && call->cause != CAUSE_WAKEUP &&
	    !(call->cause == CAUSE_GAP && call_wait(call) == WAIT_FOR_CORE))
		return false;
	if (holder == CULPRIT_IDLE_CORE)
		return false;
	if (policy == POLICY_ORDINARY &&
	    (holder != CULPRIT_NONE || call->cause == CAUSE_PREEMPTED)) {
		explain_no_realtime(problem, stall, ", and other threads took its core");
		return true;
	}
	if (holder == CULPRIT_NONE)
		return false;
	if (outranks(&call->culprit, stall->thread))
		return explain_preemption(problem, stall);
	return policy != POLICY_UNKNOWN && explain_lesser_holder(problem, stall);
}
