#include "diagnose/computing.h"

#include "diagnose/chain/links.h"
#include "diagnose/purpose.h"

#include <string.h>
#include <sys/param.h>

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
	problem->advice =
		"Look at the firmware (hwlatdetect), or in a virtual machine at the host.";
	evidence_number(problem, "samples", samples);
	evidence_number(problem, "samples_due", due);
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s held its core but was hardly ever sampled, so it may not have run.",
			  stall->name);
}

/* A deadline counts from the wake-up, so the time may have gone before the callback began. */
static bool began_late(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	uint64_t own = (uint64_t)time_in_child(call, stall->node);

	if (!own || own > call->deadline_ns || own > call->breakdown[CAUSE_CPU] / 2 ||
	    call->hot_spots.count || call->spans_cut)
		return false;
	problem->advice = "Time the whole loop (-c cycle:TID). In a virtual machine, look at the "
			  "host too.";
	evidence_number(problem, "own_ns", own);
	return problem_is(problem, stall, UNEXPLAINED,
			  "%s was quick, but its thread held the core for long before calling it.",
			  stall->name);
}

static bool explain_slow_code(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	problem->advice = texts_format(
		stall->texts, "%s%s.",
		advice_on_work(purpose_of(stall->snapshot, stall->node, stall->thread)),
		call->hot_spots.count ? "" : "; --sample 2000 shows where the time goes");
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

/* It needs its samples: a hypervisor's theft looks like running too. */
static bool explain_busy_gap(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	const struct wait_link *own = call->chain.items;
	uint64_t sampled;

	if (!call->chain.count || own->state != LINK_RUNNING)
		return false;
	sampled = own->samples * (stall->snapshot->sample_period_ns ?: USUAL_SAMPLE_NS);
	if (sampled < own->ns[LINK_RUNNING] / 2)
		return false;
	blame_thread(problem, &own->thread, own->stack);
	problem->advice = "Move that work to another thread. To see what it is, time the whole "
			  "loop (-c cycle:TID).";
	return problem_is(problem, stall, "slow_code",
			  "%s was not called in time: between two calls, its thread %s.",
			  stall->name, link_deed(stall->snapshot, call, 0).text);
}

bool explain_computing(struct problem *problem, const struct stall *stall)
{
	if (stall->call->cause == CAUSE_GAP)
		return explain_busy_gap(problem, stall);
	if (stall->call->cause != CAUSE_CPU)
		return false;
	if (lacks_samples(problem, stall) || began_late(problem, stall))
		return true;
	blame_slow_callback(problem, stall, false);
	return explain_slow_code(problem, stall);
}

/* A function or a module, over all the calls of a problem. */
struct place {
	const struct stack_frame *frame;
	double ns, usual_share;
};

/* Each name is interned, so that its address is the key. */
static struct place *add_place(struct table *places, const char *name,
			       const struct stack_frame *frame, double ns, struct texts *texts)
{
	struct place *place = table_get(places, &name, sizeof(name), sizeof(*place));

	texts->out_of_memory |= !place;
	if (place) {
		place->frame = place->frame ?: frame;
		place->ns += ns;
	}
	return place;
}

/* Returns the time on the CPU that the samples stand for. */
static double add_samples(struct table *functions, const struct call *call, struct texts *texts)
{
	uint64_t samples = sample_count(call);

	VEC_EACH(spot, &call->hot_spots) {
		const struct stack_frame *frame =
			spot->stack ? stack_caller(spot->stack) ?: spot->stack->frames : NULL;
		struct place *place =
			!frame ? NULL
			       : add_place(functions,
					   texts_format(texts, "%s %s", frame->module ?: "",
							function_name(frame).text),
					   frame,
					   ratio(spot->count, samples) *
						   (double)call->breakdown[CAUSE_CPU],
					   texts);

		if (place)
			place->usual_share = MAX(place->usual_share, spot->usual_share);
	}
	return samples ? (double)call->breakdown[CAUSE_CPU] : 0;
}

/* The one with most of ALL, or NULL. */
static const struct stack_frame *main_place(const struct table *places, double all)
{
	TABLE_EACH(const struct place, place, places)
		if (place->ns > all / 2)
			return place->frame;
	return NULL;
}

void locate_slow_code(struct problem *problem, const struct cbt_snapshot *snapshot,
		      const struct call *const *calls, size_t count, struct texts *texts)
{
	struct table functions = { 0 }, modules = { 0 };
	const struct stack_frame *function, *module;
	double usual = 0, excess = 0;

	if (text_compare(problem->kind, "slow_code") || problem->worst->cause != CAUSE_CPU)
		return;
	for (size_t i = 0; i < count; i++)
		if (calls[i]->cause == CAUSE_CPU && add_samples(&functions, calls[i], texts) > 0)
			usual += (double)hist_percentile(
				&snapshot_node(snapshot, calls[i]->node)->oncpu, 50);
	TABLE_EACH(struct place, place, &functions) {
		place->ns = MAX(place->ns - place->usual_share * usual, 0);
		excess += place->ns;
		add_place(&modules, place->frame->module, place->frame, place->ns, texts);
	}
	function = main_place(&functions, excess);
	module = main_place(&modules, excess);
	if (excess > 0) {
		const char *where =
			function ? texts_format(texts, "%.300s", function_name(function).text)
			: module ? module->module
				 : NULL;
		/* Every plug-in has a function called "run". */
		const char *library =
			function && function->function && strstr(function->module ?: "", ".so")
				? texts_format(texts, " (%.300s)", function->module)
				: "";

		problem->blame.function = function ? function->function : NULL;
		problem->blame.module = module ? module->module : NULL;
		problem->summary =
			texts_format(texts, "%s ran for too long%s%s%s.", problem->blame.name,
				     where ? ", in " : "", where ?: "", library);
		evidence_text(problem, "code", where);
	}
	table_free(&functions);
	table_free(&modules);
}
