#include "diagnose/incidents/machine.h"

#include "diagnose/incidents/delay.h"

/* The count of stolen time misses a little of each theft. */
#define NEARLY_ALL 0.9

/* A call that would have missed by its own work anyway is not excused. */
static bool fits_without(const struct call *call, uint64_t ns)
{
	uint64_t own = call->breakdown[CAUSE_CPU] + call->breakdown[CAUSE_BLOCKED] +
		       call->breakdown[CAUSE_FAULT];

	return own <= call->deadline_ns + ns || !call->deadline_ns ||
	       ratio(ns, own - call->deadline_ns) >= NEARLY_ALL;
}

static bool explain_steal(struct problem *problem, const struct stall *stall, struct delay steal)
{
	problem->advice =
		"This is a virtual machine, and its host is busy: give it cores of its own, "
		"or run on real hardware.";
	evidence_number(problem, "stolen_ns", steal.ns);
	evidence_number(problem, "cpu", (uint64_t)steal.longest->cpu);
	return problem_is(problem, stall, "steal",
			  "%s lost %s while the hypervisor had taken core %d away.", stall->name,
			  text_time(steal.ns).text, steal.longest->cpu);
}

static bool explain_slow_wake(struct problem *problem, const struct stall *stall, struct delay wake)
{
	bool by_timer = wake.longest->kind == INCIDENT_LATE_TIMER;

	problem->advice = "Keep the cores out of deep idle states (/dev/cpu_dma_latency). In a "
			  "virtual machine, it is the host that wakes them late.";
	evidence_number(problem, by_timer ? "timer_late_ns" : "idle_exit_ns", wake.ns);
	evidence_number(problem, "cpu", (uint64_t)wake.longest->cpu);
	return problem_is(problem, stall, "idle_exit", "%s lost %s because %s.", stall->name,
			  text_time(wake.ns).text,
			  by_timer ? "the timer that wakes it fired late"
				   : "its idle core was slow to wake");
}

static bool explain_timers(struct problem *problem, const struct stall *stall, struct delay burst)
{
	const char *handler = burst.longest->detail;

	problem->blame = (struct blame){ .name = "timer",
					 .module = handler ? KERNEL_MODULE : NULL,
					 .function = handler };
	problem->advice = "Find the program whose many timers expire together (/proc/timer_list), "
			  "and keep it off that core (taskset).";
	evidence_number(problem, "irq_ns", burst.ns);
	evidence_number(problem, "cpu", (uint64_t)burst.longest->cpu);
	return problem_is(problem, stall, "irq",
			  "%s lost %s while the timer interrupt ran many timers%s%s on core %d.",
			  stall->name, text_time(burst.ns).text, handler ? " in " : "",
			  handler ?: "", burst.longest->cpu);
}

bool explain_machine(struct problem *problem, const struct stall *stall)
{
	const struct cbt_snapshot *snapshot = stall->snapshot;
	const struct call *call = stall->call;
	struct delay steal = call_delay(snapshot, call, INCIDENT_STEAL, INCIDENT_STEAL);
	struct delay ticks = call_delay(snapshot, call, INCIDENT_LATE_TICK, INCIDENT_LATE_TICK);
	struct delay wake = call_delay(snapshot, call, INCIDENT_LATE_TIMER, INCIDENT_IDLE_EXIT);
	struct delay burst = call_delay(snapshot, call, INCIDENT_TIMER_BURST, INCIDENT_TIMER_BURST);
	uint64_t lost, at_most = 0;

	/* An idle core that runs timers is slow to wake too. */
	if (burst.ns > steal.ns && delay_explains(stall, burst.ns) && fits_without(call, burst.ns))
		return explain_timers(problem, stall, burst);
	/* We or another interrupt may hold the tick up too. Theft begins before it is due. */
	if (ticks.ns > steal.ns && !call_was_held_up(call) &&
	    (call->cause != CAUSE_IRQ || call_was_in_timer(call))) {
		steal = ticks;
		at_most = incident_overlap(ticks.longest, call);
	}
	/* Theft makes timers and idle cores late, so the two may be the same time. */
	lost = MAX(steal.ns, wake.ns);
	if (!delay_explains(stall, lost) || !fits_without(call, MAX(lost, at_most)))
		return false;
	return steal.ns > lost / 2 ? explain_steal(problem, stall, steal)
				   : explain_slow_wake(problem, stall, wake);
}

bool problem_is_the_machines(const struct problem *problem)
{
	return !text_compare(problem->kind, "steal") || !text_compare(problem->kind, "idle_exit");
}
