#include "diagnose/computing.h"

/* Fewer calls than this show no lasting state. */
#define CALLS_FOR_OVERLOAD 10
/* A call was sampled at least this often, unless --sample set another rate. */
#define USUAL_SAMPLE_NS 5100000
#define SAMPLES_TO_TELL 4
/* Far more than a trace records. The search among them is quadratic. */
#define MAX_SPANS 1024

static bool node_is_overloaded(const struct node *node)
{
	return node->duration.count >= CALLS_FOR_OVERLOAD && node->late > node->duration.count / 2;
}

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

static bool explain_overload(struct problem *problem, const struct stall *stall)
{
	const struct node *node = stall->node;
	bool computes = stall->call->cause == CAUSE_CPU;

	problem->advice = computes
				  ? "Give it less to do, or spread the work over more threads."
				  : "Move the wait to another thread, or overlap it with the work.";
	evidence_number(problem, "calls", node->duration.count);
	evidence_number(problem, "median_ns", hist_percentile(&node->duration, 50));
	return problem_is(
		problem, stall, "overload", "%s cannot keep up: %s of its calls were late, %s%s.",
		stall->name, share(node->late, node->duration.count).text,
		computes ? "computing" : "waiting", caller_text(" in ", stall->call->stack).text);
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

bool explain_computing(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	bool overloaded = node_is_overloaded(stall->node);
	/* If another thread ended the wait, that one is the better answer. */
	bool waits_by_itself = call->cause == CAUSE_BLOCKED && call_culprit(call) == CULPRIT_NONE &&
			       call_wait(call) != WAIT_NO_SYSCALL;
	const struct node *slow;

	if (call->cause != CAUSE_CPU && !(overloaded && waits_by_itself))
		return false;
	if (call_spins(call)) {
		problem->advice = "Find the thread that it waits for, and give that one the same "
				  "priority and a core of its own.";
		return problem_is(problem, stall, "busy_wait",
				  "%s spun or yielded while it waited for another thread%s.",
				  stall->name, caller_text(", in ", call->stack).text);
	}
	if (!overloaded && lacks_samples(problem, stall))
		return true;
	slow = slow_callback(stall, overloaded);
	blame_callback(problem, stall, slow);
	problem->blame.module = problem->blame.module ?: slow->module;
	return overloaded ? explain_overload(problem, stall) : explain_slow_code(problem, stall);
}
