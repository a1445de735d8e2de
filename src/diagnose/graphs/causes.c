#include "diagnose/graphs/causes.h"

#include "diagnose/chain/links.h"
#include "diagnose/explain.h"
#include "diagnose/graphs/work.h"
#include "diagnose/incidents/delay.h"
#include "diagnose/incidents/signals.h"
#include "diagnose/memory.h"
#include "diagnose/stuck.h"

#include <string.h>

#define SAMPLE_NS 5100000 /* unless --sample set another rate */

static struct call call_of_step(const struct glitch_step *step)
{
	return (struct call){ .node = NO_NODE,
			      .tid = step->tid,
			      .start_ns = step->start_ns,
			      .duration_ns = step->wait_ns + step->busy_ns };
}

/* A real-time member waited for the core on which another did its usual work. */
static bool waited_its_turn(const struct glitch *glitch)
{
	const struct wait_link *own = glitch->chain.items;

	if (glitch->chain.count < 2 || own->state != LINK_READY || glitch_is_drivers(glitch) ||
	    !has_real_time_policy(&own->thread))
		return false;
	VEC_EACH(step, &glitch->path)
		if (step->tid && step->tid == own[1].thread.tid)
			return !worked_too_long(step->busy_ns, step->usual_busy_ns,
						glitch->period_ns);
	return false;
}

/* A core looks idle, too, while a limit keeps a thread from it. */
static bool was_throttled(const struct stall *stall, const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct call call = call_of_step(step);
	struct delay held =
		call_delay(stall->snapshot, &call, INCIDENT_CPU_QUOTA, INCIDENT_DEADLINE_RUNTIME);

	return held.ns > glitch->chain.items->ns[LINK_READY] / 2;
}

static bool explain_the_machine(struct problem *problem, const struct stall *stall,
				const struct glitch *glitch)
{
	const struct wait_link *own = glitch->chain.items;
	bool timer_was_late =
		own && glitch_is_drivers(glitch) && own->state == LINK_ASLEEP && own->woken_by;
	bool core_was_idle =
		own && glitch->chain.count > 1 && own->state == LINK_READY &&
		call_culprit(&(struct call){ .has_culprit = true, .culprit = own[1].thread }) ==
			CULPRIT_IDLE_CORE &&
		!was_throttled(stall, glitch);

	if (was_stolen_from(glitch, glitch_culprit(glitch))) {
		problem->advice =
			"This is a virtual machine, and its host is busy: give it cores of "
			"its own, or run on real hardware.";
		evidence_number(problem, "stolen_ns", glitch->stolen_ns);
		return problem_is(problem, stall, "steal",
				  "%s lost %s while the hypervisor had taken its core away.",
				  stall->name, text_time(glitch->stolen_ns).text);
	}
	if (!timer_was_late && !core_was_idle)
		return false;
	problem->advice = "Keep the cores out of deep idle states (/dev/cpu_dma_latency). In a "
			  "virtual machine, it is the host that wakes them late.";
	return problem_is(problem, stall, "idle_exit", "%s lost %s because %s.", stall->name,
			  text_time(own->ns[own->state]).text,
			  timer_was_late ? "the interrupt that wakes it came late"
					 : "its idle core was slow to wake");
}

static struct node node_of_step(const struct glitch_step *step)
{
	return (struct node){ .id = NO_NODE,
			      .parent = NO_NODE,
			      .first_child = NO_NODE,
			      .next_sibling = NO_NODE,
			      .name = step->name,
			      .pid = step->pid };
}

static bool explain_stopped(struct problem *problem, const struct stall *outer,
			    const struct glitch_step *step)
{
	const struct call call = call_of_step(step);
	const struct node node = node_of_step(step);
	struct stall stall = *outer;

	stall.call = &call;
	stall.node = &node;
	return step->tid && explain_stop(problem, &stall);
}

/* The culprit's wait is explained as that of a late call would be. */
static void explain_wait(struct problem *problem, const struct stall *outer,
			 const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct call whole = { .node = NO_NODE,
				    .start_ns = step->start_ns,
				    .duration_ns = step->wait_ns + step->busy_ns,
				    .deadline_ns = glitch->period_ns,
				    .chain = glitch->chain };
	const struct call call = link_as_call(&whole, 0);
	const struct node node = node_of_step(step);
	struct stall stall = *outer;

	stall.call = &call;
	stall.node = &node;
	stall.thread = &glitch->chain.items->thread;
	evidence_text(problem, "detail", call.detail);
	ask_families(problem, &stall);
	problem->blame.callback = NULL;
	/* A user knows a thread of the client by the client's name. */
	if (problem->blame.pid == stall.thread->pid && strcmp(problem->kind, "preempted") != 0 &&
	    text_compare(problem->blame.module, KERNEL_MODULE)) {
		problem->blame.name = step->name;
		problem->blame.pid = step->pid;
	}
}

/* A hypervisor that does not own up to the time it takes still stops the sampling timer. */
static bool hardly_ran(const struct stall *stall, const struct wait_link *own)
{
	return own->samples <
	       own->ns[LINK_RUNNING] / (stall->snapshot->sample_period_ns ?: SAMPLE_NS) / 3;
}

/* It slept before its start, as it is meant to, and no other thread shows why that lasted. */
static bool is_unwoken(const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct wait_link *own = glitch->chain.items;

	return own->state == LINK_ASLEEP && step->wait_ns > step->busy_ns &&
	       (glitch->chain.count < 2 || own[1].state == LINK_ASLEEP ||
		glitch_is_drivers(glitch));
}

/* A run that never ended has no chain, but a traced one has its open call. */
static void explain_hung(struct problem *problem, const struct inquiry *inquiry,
			 const struct stall *stall, const struct glitch_step *step)
{
	VEC_EACH(call, &inquiry->snapshot->open_calls) {
		struct problem stuck;

		if (call->tid != step->tid || !open_call_is_stuck(inquiry->snapshot, call) ||
		    (int64_t)(inquiry->snapshot->elapsed_ns - call->age_ns) > step_end(step))
			continue;
		stuck = explain_open_call(inquiry, call);
		blame_step(problem, stall, step, NULL);
		problem->advice = stuck.advice;
		problem_is(problem, stall, stuck.kind, "%s hangs in its callback.", stall->name);
		return;
	}
}

static void explain_culprit(struct problem *problem, const struct stall *stall,
			    const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	const struct wait_link *own = glitch->chain.items;

	evidence_text(problem, "member", step->name);
	evidence_number(problem, "busy_ns", step->busy_ns);
	evidence_number(problem, "usual_busy_ns", step->usual_busy_ns);
	if (explain_stopped(problem, stall, step) || explain_the_machine(problem, stall, glitch))
		return;
	/* It was signalled late, and then did what it always does. */
	if (waited_its_turn(glitch) ||
	    (own && own->state == LINK_RUNNING &&
	     !worked_too_long(step->busy_ns, step->usual_busy_ns, glitch->period_ns))) {
		explain_sum(problem, stall, glitch);
	} else if (own && link_is_in_faults(own)) {
		explain_faults(problem, stall, glitch);
	} else if (own ? own->state == LINK_RUNNING && !hardly_ran(stall, own)
		       : step->usual_busy_ns > glitch->period_ns) {
		explain_work(problem, stall, glitch);
	} else if (own && own->state != LINK_RUNNING && !is_unwoken(glitch)) {
		explain_wait(problem, stall, glitch);
	} else {
		if (!own && step->busy_ns > step->wait_ns && !glitch_is_drivers(glitch))
			blame_step(problem, stall, step, NULL);
		problem->advice = "Trace that process with -p, which sees more of it.";
		problem_is(problem, stall, UNEXPLAINED,
			   "%s waited %s and took %s, usually %s, for a reason that was not seen.",
			   stall->name, text_time(step->wait_ns).text,
			   text_time(step->busy_ns).text, text_time(step->usual_busy_ns).text);
	}
}

struct problem explain_glitch(const struct inquiry *inquiry, const struct glitch *glitch)
{
	const struct glitch_step *step = glitch_culprit(glitch);
	struct stall stall = { .snapshot = inquiry->snapshot, .texts = inquiry->texts };
	struct problem problem = { .glitch = glitch };

	evidence_text(&problem, "graph", inquiry->snapshot->graphs.items[glitch->graph].name);
	evidence_number(&problem, "over_ns", glitch->over_ns);
	evidence_number(&problem, "deadline_ns", glitch->period_ns);
	if (step) {
		stall.name =
			texts_format(inquiry->texts, "%s", member_text(step->name, step->pid).text);
		explain_culprit(&problem, &stall, glitch);
		if (!strcmp(problem.kind, UNEXPLAINED))
			explain_hung(&problem, inquiry, &stall, step);
		blame_plugin_of_glitch(&problem, &stall, glitch, &inquiry->plugins);
	} else if (glitch->kind == GLITCH_UNDERRUN) {
		problem.advice =
			"A server may do so while it adjusts its latency, as after an underrun.";
		problem_is(&problem, &stall, UNEXPLAINED,
			   "The server asked for audio only when the stream had run dry.");
	} else {
		explain_sum(&problem, &stall, glitch);
	}
	return problem;
}
