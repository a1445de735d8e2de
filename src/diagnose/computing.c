#include "diagnose/computing.h"

/* A call was sampled at least this often, unless --sample set another rate. */
#define USUAL_SAMPLE_NS 5100000
#define SAMPLES_TO_TELL 4
/* Far more than a trace records. The search among them is quadratic. */
#define MAX_SPANS 1024

static double time_in_child(const struct call *call, const struct node *child)
{
	double time = 0;

	VEC_EACH(span, &call->spans)
		if (span->kind == SPAN_CALL && span->node == child->id &&
		    span->start_ns >= call->start_ns)
			time += (double)span->duration_ns;
	return time;
}

static double usual_time(const struct node *node, const struct node *root)
{
	return (double)hist_percentile(&node->duration, 50) *
	       ratio(node_count(node), node_count(root));
}

/*
 * The innermost callback that holds most of what the call took beyond its usual time. In an
 * overload the usual time is the trouble, so all of it counts.
 */
static const struct node *slow_callback(const struct stall *stall, bool overloaded)
{
	const struct call *call = stall->call;
	const struct node *found = stall->node;
	double usual = overloaded ? 0 : 1;
	double excess = (double)call->duration_ns - usual * usual_time(found, found);

	if (excess <= 0 || call->spans.count > MAX_SPANS)
		return found;
	/* Spans come by start, so a parent's comes before its children's. */
	VEC_EACH(span, &call->spans) {
		const struct node *child = snapshot_node(stall->snapshot, span->node);

		if (child && child->parent == found->id && span->start_ns >= call->start_ns &&
		    time_in_child(call, child) - usual * usual_time(child, stall->node) >
			    excess / 2)
			found = child;
	}
	return found;
}

static uint64_t sample_count(const struct call *call)
{
	uint64_t samples = 0;

	VEC_EACH(spot, &call->hot_spots)
		samples += spot->count;
	return samples;
}

/* The sampling timer does not fire while a hypervisor or the firmware has the core. */
static bool lacks_samples(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	uint64_t due =
		call->breakdown[CAUSE_CPU] / (stall->snapshot->sample_period_ns ?: USUAL_SAMPLE_NS);
	uint64_t samples = sample_count(call);

	if (!samples || samples >= SAMPLES_TO_TELL || samples > due / SAMPLES_TO_TELL ||
	    call->spans_cut)
		return false;
	problem->advice = "In a virtual machine, look at the host; otherwise at the firmware "
			  "(hwlatdetect).";
	evidence_number(problem, "samples", samples);
	evidence_number(problem, "samples_due", due);
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s held its core but was hardly ever sampled, so it may not have run.",
			  stall->name);
}

static bool explain_slow_code(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	problem->advice = call->hot_spots.count
				  ? "Do less work in one call, or use a larger buffer."
				  : "Do less work in one call, or use a larger buffer; --sample "
				    "2000 shows where the time goes.";
	if (stall->node->oncpu.count)
		evidence_number(problem, "usual_cpu_ns", hist_percentile(&stall->node->oncpu, 50));
	return problem_is(problem, stall, "slow_code", "%s ran for too long%s.",
			  problem->blame.name, caller_text(", in ", call->stack).text);
}

void blame_slow_callback(struct problem *problem, const struct stall *stall, bool overloaded)
{
	const struct node *slow = slow_callback(stall, overloaded);

	blame_callback(problem, stall, slow);
	problem->blame.module = problem->blame.module ?: slow->module;
}

bool explain_computing(struct problem *problem, const struct stall *stall)
{
	if (stall->call->cause != CAUSE_CPU)
		return false;
	if (lacks_samples(problem, stall))
		return true;
	blame_slow_callback(problem, stall, false);
	return explain_slow_code(problem, stall);
}
