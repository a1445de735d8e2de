#include "diagnose/incidents/throttling.h"

#define FIND_THE_SPINNER                                                                           \
	"Real-time threads used up their share of the core: find the one that spins"
#define FAIR_SERVER_RUNTIME "/sys/kernel/debug/sched/fair_server/cpuN/runtime"

static bool explain_real_time_share(struct problem *problem, const struct stall *stall)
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

bool explain_throttling(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (call->cause != CAUSE_PREEMPTED && call->cause != CAUSE_WAKEUP &&
	    !(call->cause == CAUSE_GAP && call_wait(call) == WAIT_FOR_CORE))
		return false;
	if (call->throttled)
		return thread_policy(stall->thread) == POLICY_DEADLINE
			       ? explain_spent_runtime(problem, stall)
			       : explain_real_time_share(problem, stall);
	return call_culprit(call) == CULPRIT_IDLE_CORE && explain_idle_core(problem, stall);
}
