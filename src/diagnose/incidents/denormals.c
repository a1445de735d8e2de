/*
 * The processor's flag says only that a thread has met a denormal number at some time. So it must
 * also have risen in a late call, or the slowness must look like theirs: the usual code, for call
 * after call, as a signal dies away.
 */
#include "diagnose/incidents/denormals.h"

#include "diagnose/incidents/delay.h"

#define SLOWER 1.25
#define QUICK_PERCENTILE 5
/* With less of the time of calls on time, a function is new work. */
#define USUAL_CODE 0.1
/* Far more than a trace keeps. Each call looks through them. */
#define MAX_CALLS 4096

static size_t call_count(const struct cbt_snapshot *snapshot)
{
	return MIN(snapshot->late_calls.count, MAX_CALLS);
}

static bool rose_in_late_call(const struct cbt_snapshot *snapshot, const struct incident *rise)
{
	for (size_t i = 0; i < call_count(snapshot); i++) {
		const struct call *call = &snapshot->late_calls.items[i];

		if (call->tid == rise->tid && call->cause == CAUSE_CPU &&
		    incident_overlap(rise, call))
			return true;
	}
	return false;
}

static bool has_slow_neighbour(const struct stall *stall, uint64_t quick)
{
	const struct call *call = stall->call;
	const struct span *previous = NULL;
	int64_t near = (int64_t)(2 * call->duration_ns);

	VEC_EACH(span, &call->spans)
		if (span->kind == SPAN_CALL && span->node == call->node &&
		    span->start_ns < call->start_ns)
			previous = span;
	if (previous && previous->duration_ns > (quick + call->breakdown[CAUSE_CPU]) / 2)
		return true;
	for (size_t i = 0; i < call_count(stall->snapshot); i++) {
		const struct call *next = &stall->snapshot->late_calls.items[i];

		if (next->tid == call->tid && next->node == call->node &&
		    next->cause == CAUSE_CPU && next->start_ns > call->start_ns &&
		    next->start_ns < call->start_ns + near)
			return true;
	}
	return false;
}

static bool ran_new_code(const struct call *call)
{
	uint64_t in_new = 0, all = 0;

	VEC_EACH(spot, &call->hot_spots) {
		all += spot->count;
		in_new +=
			spot->usual_share >= 0 && spot->usual_share < USUAL_CODE ? spot->count : 0;
	}
	return in_new > all / 2;
}

void suspect_denormals(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	uint64_t quick = hist_percentile(&stall->node->oncpu, QUICK_PERCENTILE);
	const struct incident *flag = NULL;
	bool rose;

	if (call->cause != CAUSE_CPU ||
	    (text_compare(problem->kind, "slow_code") && text_compare(problem->kind, "overload")))
		return;
	INCIDENT_EACH(incident, stall->snapshot)
		if (incident->tid == call->tid &&
		    incident->start_ns < call->start_ns + (int64_t)call->duration_ns &&
		    (incident->kind == INCIDENT_FIRST_DENORMALS ||
		     (incident->kind == INCIDENT_DENORMALS && !flag)))
			flag = incident;
	if (!flag || ran_new_code(call))
		return;
	rose = flag->kind == INCIDENT_FIRST_DENORMALS && rose_in_late_call(stall->snapshot, flag);
	if (ratio(call->breakdown[CAUSE_CPU], quick) < SLOWER ||
	    (!rose && !has_slow_neighbour(stall, quick))) {
		problem->advice =
			texts_format(stall->texts,
				     "%s Its thread has also met denormal numbers, so try "
				     "flush-to-zero.",
				     problem->advice);
		return;
	}
	problem->advice = "Set flush-to-zero and denormals-are-zero on that thread (MXCSR), or add "
			  "faint noise to what decays.";
	evidence_number(problem, "quick_cpu_ns", quick);
	problem_is(
		problem, stall, "denormals",
		"%s likely ran on denormal numbers%s: its thread has met them with flush-to-zero "
		"off, and its usual code took %s times as long.",
		problem->blame.name ?: stall->name, caller_text(", in ", call->stack).text,
		figure(ratio(call->breakdown[CAUSE_CPU], quick)).text);
}
