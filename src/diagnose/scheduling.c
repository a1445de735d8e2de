#include "diagnose/scheduling.h"

#define HIGHEST_PRIORITY 99

#define FIND_THE_SPINNER                                                                           \
	"Real-time threads used up their share of the core: find the one that spins"
#define FAIR_SERVER_RUNTIME "/sys/kernel/debug/sched/fair_server/cpuN/runtime"

static bool explain_throttling(struct problem *problem, const struct stall *stall)
{
	const struct cbt_snapshot *snapshot = stall->snapshot;

	switch (machine_throttler(snapshot)) {
	case THROTTLER_FAIR_SERVER:
		problem->blame.name = "fair_server";
		problem->advice =
			FIND_THE_SPINNER ", keep ordinary threads off that core, or lower "
					 "the fair server's " FAIR_SERVER_RUNTIME ".";
		break;
	case THROTTLER_RT_LIMIT:
		problem->blame.name = "kernel.sched_rt_runtime_us";
		problem->advice = FIND_THE_SPINNER ", or raise kernel.sched_rt_runtime_us.";
		evidence_text(problem, "rt_runtime_us", machine_fact(snapshot, "rt_runtime_us"));
		break;
	case THROTTLER_CGROUP:
		problem->advice = FIND_THE_SPINNER ", or raise its cgroup's cpu.rt_runtime_us.";
		break;
	case THROTTLER_UNKNOWN:
		problem->advice = FIND_THE_SPINNER ".";
		break;
	}
	evidence_text(problem, "fair_server", machine_fact(snapshot, "fair_server"));
	evidence_text(problem, "kernel", machine_fact(snapshot, "kernel"));
	return problem_is(problem, stall, "rt_throttling",
			  "%s was kept off its core by real-time throttling.", stall->name);
}

static bool explain_spent_runtime(struct problem *problem, const struct stall *stall)
{
	problem->blame.name = "sched_runtime";
	problem->advice = "Give the thread a longer runtime (chrt --sched-runtime), or less work.";
	return problem_is(problem, stall, "rt_throttling",
			  "%s used up the runtime of its SCHED_DEADLINE thread.", stall->name);
}

static bool explain_idle_core(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	bool ordinary = thread_policy(stall->thread) == POLICY_ORDINARY;

	/* It never slept, so no slow wake-up is involved: it was taken off a core that went idle.
	 */
	if (ordinary && call->cause == CAUSE_PREEMPTED && call->start_ns < call->episode_start_ns &&
	    !call->breakdown[CAUSE_BLOCKED] && !call->major_faults) {
		problem->blame.name = "the cgroup's CPU quota";
		problem->advice = "Raise or remove the quota (cpu.max, or systemd's CPUQuota).";
		return problem_is(
			problem, stall, "cpu_quota",
			"%s was taken off a core that then stood idle, as a CPU quota does.",
			stall->name);
	}
	problem->advice = texts_format(
		stall->texts,
		"Look at %sthe core's idle states (/dev/cpu_dma_latency) and, in a virtual "
		"machine, at the host.",
		ordinary ? "its cgroup's CPU quota (cpu.stat), at " : "");
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s was ready to run, yet its core stayed idle.", stall->name);
}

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
	if (call->throttled)
		return policy == POLICY_DEADLINE ? explain_spent_runtime(problem, stall)
						 : explain_throttling(problem, stall);
	if (holder == CULPRIT_IDLE_CORE)
		return explain_idle_core(problem, stall);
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
