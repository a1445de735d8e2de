#include "diagnose/incidents/throttling.h"

#include "diagnose/incidents/delay.h"

#define FIND_THE_SPINNER                                                                           \
	"Real-time threads used up their share of the core: find the one that spins"
#define LASTING_HOLD_NS 2000000000U
#define FAIR_SERVER_RUNTIME "/sys/kernel/debug/sched/fair_server/cpuN/runtime"

static bool explain_share(struct problem *problem, const struct stall *stall, enum throttler by)
{
	const struct cbt_snapshot *snapshot = stall->snapshot;

	switch (by) {
	case THROTTLER_FAIR_SERVER:
		problem->blame.name = "fair_server";
		problem->advice =
			FIND_THE_SPINNER ", keep ordinary threads off that core, or lower "
					 "the fair server's " FAIR_SERVER_RUNTIME ".";
		evidence_text(problem, "fair_server", machine_fact(snapshot, "fair_server"));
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
	evidence_text(problem, "kernel", machine_fact(snapshot, "kernel"));
	return problem_is(problem, stall, "rt_throttling",
			  "%s was kept off its core by real-time throttling.", stall->name);
}

/* ", 2 ms in every 10 ms", or nothing. */
static struct long_text allowance(struct problem *problem, const struct incident *incident)
{
	if (!incident || !incident->limit_ns)
		return long_text("%s", "");
	evidence_number(problem, "limit_ns", incident->limit_ns);
	evidence_number(problem, "limit_period_ns", incident->period_ns);
	return long_text(", %s in every %s", text_time(incident->limit_ns).text,
			 text_time(incident->period_ns).text);
}

static bool explain_spent_runtime(struct problem *problem, const struct stall *stall,
				  const struct incident *incident)
{
	problem->blame.name = "sched_runtime";
	problem->advice = "Give the thread a longer runtime (chrt --sched-runtime), or less work.";
	return problem_is(problem, stall, "rt_throttling",
			  "%s used up the runtime of its SCHED_DEADLINE thread%s.", stall->name,
			  allowance(problem, incident).text);
}

static bool explain_quota(struct problem *problem, const struct stall *stall, struct delay delay)
{
	const char *group = delay.longest->detail ?: "?";

	problem->blame.name = texts_format(stall->texts, "the CPU quota of cgroup %s", group);
	problem->advice = "Raise or remove the quota (cpu.max or cpu.cfs_quota_us, systemd's "
			  "CPUQuota, a container's --cpus).";
	evidence_text(problem, "cgroup", group);
	evidence_number(problem, "throttled_ns", delay.ns);
	return problem_is(problem, stall, "cpu_quota",
			  "%s was held back because cgroup %s had used up its CPU quota%s.",
			  stall->name, group, allowance(problem, delay.longest).text);
}

bool explain_held_process(struct problem *problem, const struct stall *stall,
			  const struct thread_activity *thread)
{
	struct delay held = { 0 };
	int64_t from = 0, to = 0;

	/* Its threads are held together. Of a long run, only the latest incidents are kept. */
	INCIDENT_EACH(each, stall->snapshot) {
		int64_t end = each->start_ns + (int64_t)each->duration_ns;

		if (each->kind != INCIDENT_CPU_QUOTA || each->pid != thread->pid || end <= to)
			continue;
		from = held.longest ? from : each->start_ns;
		held.longest = each;
		held.ns += MIN((uint64_t)(end - MAX(to, each->start_ns)), each->lost_ns);
		to = end;
	}
	return held.ns > MIN(thread->ready_ns / 4, LASTING_HOLD_NS) && held.longest &&
	       ratio(held.ns, to - from) > ratio(thread->ready_ns, thread->observed_ns) / 2 &&
	       explain_quota(problem, stall, held);
}

/* All that older files have, and all there is of a limit that set in during the wait. */
static bool explain_by_flag(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (!call->throttled || (call->cause != CAUSE_PREEMPTED && call->cause != CAUSE_WAKEUP &&
				 call_wait(call) != WAIT_FOR_CORE))
		return false;
	return thread_policy(stall->thread) == POLICY_DEADLINE
		       ? explain_spent_runtime(problem, stall, NULL)
		       : explain_share(problem, stall, machine_throttler(stall->snapshot));
}

bool explain_throttling(struct problem *problem, const struct stall *stall)
{
	struct delay delay = call_delay(stall->snapshot, stall->call, INCIDENT_CPU_QUOTA,
					INCIDENT_DEADLINE_RUNTIME);

	if (!delay_explains(stall, delay.ns))
		return explain_by_flag(problem, stall);
	switch (delay.longest->kind) {
	case INCIDENT_CPU_QUOTA:
		return explain_quota(problem, stall, delay);
	case INCIDENT_DEADLINE_RUNTIME:
		return explain_spent_runtime(problem, stall, delay.longest);
	case INCIDENT_FAIR_SERVER:
		return explain_share(problem, stall, THROTTLER_FAIR_SERVER);
	default:
		return explain_share(problem, stall, THROTTLER_RT_LIMIT);
	}
}
