#include "diagnose/scheduling.h"

#include "diagnose/chain/links.h"

#define HIGHEST_PRIORITY 99
#define USUAL_SAMPLE_NS 5100000 /* unless --sample set another rate */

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

/* The link of the thread that held the core, or NULL. */
static const struct wait_link *holder_of(const struct call *call)
{
	return call->chain.count > 1 && call->chain.items[1].thread.tid == call->culprit.tid
		       ? &call->chain.items[1]
		       : NULL;
}

/* A hypervisor that takes the core leaves one sample, wherever the holder happened to be. */
static bool held_core_in_kernel(const struct stall *stall)
{
	const struct wait_link *holder = holder_of(stall->call);
	uint64_t due;

	if (!holder || !link_decides(stall->call, 1))
		return false;
	/* On the way back from an interrupt to its own code, it was doing no work there. */
	if (holder->kernel_stack && !kernel_function(holder->kernel_stack) && !holder->detail &&
	    !holder->kernel_thread)
		return false;
	due = holder->ns[LINK_RUNNING] / (stall->snapshot->sample_period_ns ?: USUAL_SAMPLE_NS);
	if (holder->samples)
		return 2 * holder->kernel_samples > holder->samples && 2 * holder->samples >= due;
	/* In its own code it would have given way at once, and in no syscall. */
	return due < 2 && !machine_preempts_kernel(stall->snapshot) &&
	       (holder->kernel_thread || holder->detail || holder->kernel_stack);
}

static bool explain_kernel(struct problem *problem, const struct stall *stall)
{
	const struct wait_link *holder = holder_of(stall->call);
	const char *function = kernel_function(holder->kernel_stack);

	blame_thread(problem, &holder->thread, NULL);
	problem->blame.name = function ?: holder->detail ?: holder->thread.comm;
	problem->blame.module = KERNEL_MODULE;
	problem->blame.function = function;
	problem->advice = machine_preempts_kernel(stall->snapshot)
				  ? "Keep that work off the audio cores (taskset, cpusets), or use "
				    "a PREEMPT_RT kernel."
				  : "Boot with preempt=full, or keep that work off the audio cores "
				    "(taskset, cpusets).";
	evidence_text(problem, "preempt", machine_fact(stall->snapshot, "preempt"));
	evidence_text(problem, "syscall", holder->detail);
	return problem_is(problem, stall, "kernel", "%s could not preempt %s, which %s.",
			  stall->name, culprit_text(stall),
			  link_deed(stall->snapshot, stall->call, 1).text);
}

static bool explain_boosted_holder(struct problem *problem, const struct stall *stall)
{
	blame_thread(problem, &stall->call->culprit, stall->call->culprit_stack);
	problem->advice = "A more urgent thread waited for its lock: hold that for less time, or "
			  "keep the two on different cores (taskset).";
	return problem_is(problem, stall, "preempted",
			  "%s was kept off its core by %s, at the inherited priority %d.",
			  stall->name, culprit_text(stall),
			  holder_of(stall->call)->inherited_priority);
}

static bool explain_preemption(struct problem *problem, const struct stall *stall)
{
	const struct thread_info *holder = &stall->call->culprit;

	blame_thread(problem, holder, stall->call->culprit_stack);
	problem->advice =
		holder->priority < HIGHEST_PRIORITY && thread_policy(holder) == POLICY_REAL_TIME
			? "Give the waiting thread a higher priority than that one (chrt), or "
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
	if (policy == POLICY_UNKNOWN)
		return false;
	if (policy == POLICY_REAL_TIME && holder_of(call) &&
	    holder_of(call)->inherited_priority >= stall->thread->priority)
		return explain_boosted_holder(problem, stall);
	return held_core_in_kernel(stall) ? explain_kernel(problem, stall)
					  : explain_lesser_holder(problem, stall);
}
