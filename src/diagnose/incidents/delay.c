#include "diagnose/incidents/delay.h"

uint64_t incident_overlap(const struct incident *incident, const struct call *call)
{
	int64_t from = MAX(incident->start_ns, call->start_ns);
	int64_t to = MIN(incident->start_ns + (int64_t)incident->duration_ns,
			 call->start_ns + (int64_t)call->duration_ns);

	return to > from ? (uint64_t)(to - from) : 0;
}

static bool is_of_a_core(const struct incident *incident)
{
	return incident->kind <= INCIDENT_LATE_TICK;
}

/* Time taken from another thread counts only as far as the call waited, and that one was awake. */
static uint64_t reach_through_chain(const struct incident *incident, const struct call *call)
{
	bool steal = is_of_a_core(incident);

	if (!incident->tid)
		return 0;
	VEC_EACH(link, &call->chain) {
		if (link->thread.tid != incident->tid)
			continue;
		/* One that holds the core is not waited for: without it, there is no wait. */
		if (!steal && link != call->chain.items && link[-1].state == LINK_READY)
			return 0;
		if (incident->kind == INCIDENT_LATE_TIMER || incident->kind >= INCIDENT_STOP)
			return link->ns[LINK_ASLEEP];
		return link->ns[LINK_READY] + (steal ? link->ns[LINK_RUNNING] : 0);
	}
	return steal && call->has_culprit && call->culprit.tid == incident->tid ? call->episode_ns
										: 0;
}

/* The most that the incident can have cost the call, by whom and where it struck. */
static uint64_t reach(const struct incident *incident, const struct call *call)
{
	uint64_t asleep = MIN(call->breakdown[CAUSE_BLOCKED], call->duration_ns), own = 0;

	if (incident->tid == call->tid)
		return call->duration_ns;
	/* A long stop outlasts the history, and so the chain. */
	if (incident_is_stop(incident) && call->has_culprit && call->culprit.tid == incident->tid)
		own = MIN(asleep, call->episode_ns);
	if (is_of_a_core(incident) && incident->cpu == call->cpu)
		own = call->duration_ns - asleep;
	/* An idle core that woke late held up whichever thread was to pass the cycle on. */
	else if (is_of_a_core(incident) && !incident->tid && call->cause == CAUSE_GAP &&
		 call_culprit(call) == CULPRIT_THREAD && call_wait(call) != WAIT_FOR_CORE)
		own = call->duration_ns;
	return MAX(own, reach_through_chain(incident, call));
}

struct delay call_delay(const struct cbt_snapshot *snapshot, const struct call *call,
			enum incident_kind first, enum incident_kind last)
{
	uint64_t own = 0, others = 0, most = 0;
	struct delay delay = { 0 };

	INCIDENT_EACH(incident, snapshot) {
		uint64_t ns = MIN(incident_overlap(incident, call), incident->lost_ns);

		if (!ns || incident->kind < first || incident->kind > last)
			continue;
		ns = MIN(ns, reach(incident, call));
		/* What befell several threads at once does not add up. */
		if (incident->tid == call->tid ||
		    (is_of_a_core(incident) && incident->cpu == call->cpu))
			own = MIN(own + ns, call->duration_ns);
		else
			others = MAX(others, ns);
		if (ns > most) {
			most = ns;
			delay.longest = incident;
		}
	}
	delay.ns = MAX(own, others);
	return delay;
}

bool delay_explains(const struct stall *stall, uint64_t ns)
{
	const struct call *call = stall->call;
	uint64_t usual = MIN(hist_percentile(&stall->node->duration, 50), call->deadline_ns);

	if (call->cause == CAUSE_GAP || usual >= call->duration_ns)
		usual = 0;
	return ns > (call->duration_ns - usual) / 2;
}

struct long_text incident_author(const struct incident *incident)
{
	if (!incident->by_pid)
		return long_text("%s", incident->by_comm ?: "another process");
	return long_text("%s (%s %d)", incident->by_comm ?: "?",
			 incident->by_pid == incident->pid ? "its own thread" : "pid",
			 incident->by_pid == incident->pid ? incident->by_tid : incident->by_pid);
}

void blame_author(struct problem *problem, const struct incident *incident)
{
	problem->blame = (struct blame){ .name = incident->by_comm,
					 .pid = incident->by_pid,
					 .tid = incident->by_tid,
					 .comm = incident->by_comm };
}
