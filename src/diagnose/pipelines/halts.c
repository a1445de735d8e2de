#include "diagnose/pipelines/halts.h"

#include "diagnose/explain.h"
#include "diagnose/incidents/signals.h"
#include "diagnose/pipelines/stages.h"
#include "diagnose/pipelines/standing.h"
#include "diagnose/purpose.h"
#include "diagnose/stuck.h"

bool explain_pipeline_stop(struct problem *problem, const struct inquiry *inquiry,
			   const struct pipeline *pipeline, uint64_t lost_ns)
{
	const struct node node = { .name = "Its process", .pid = pipeline->pid };
	struct call call = { .node = NO_NODE };
	const struct stall stall = { inquiry->snapshot, &call, &node, .name = node.name,
				     .texts = inquiry->texts };
	struct problem stop = stage_problem(inquiry, pipeline, NULL);

	VEC_EACH(incident, &inquiry->snapshot->incidents) {
		if (incident->pid != pipeline->pid || !incident_is_stop(incident) ||
		    incident->duration_ns <= call.duration_ns)
			continue;
		call.tid = incident->tid;
		call.start_ns = incident->start_ns;
		call.duration_ns = incident->duration_ns;
	}
	if (call.duration_ns <= lost_ns / 2 || !explain_stop(&stop, &stall))
		return false;
	*problem = stop;
	return true;
}

static const struct pipeline_stage *stage_of(const struct pipeline *pipeline, int node)
{
	VEC_EACH(stage, &pipeline->stages)
		if (stage->node == node)
			return stage;
	return NULL;
}

static bool explain_stopped_process(struct problem *problem, const struct inquiry *inquiry,
				    const struct open_call *call)
{
	struct problem cause = explain_open_call(inquiry, call);

	if (text_compare(cause.kind, "stopped"))
		return false;
	problem->kind = cause.kind;
	problem->blame = cause.blame;
	problem->advice = cause.advice;
	problem->summary = cause.summary;
	return true;
}

const struct pipeline_stage *stage_stuck_in(const struct pipeline *pipeline,
					    const struct open_call *call)
{
	const struct pipeline_stage *stage = stage_of(pipeline, call->node);

	return stage && (stage->role == STAGE_WORKS || stage->role == STAGE_WRITES) &&
			       call->age_ns >= pipeline_halt_time(pipeline) &&
			       call->age_ns > 2 * stage->longest_ns
		       ? stage
		       : NULL;
}

const struct pipeline_stage *stage_stuck_behind(const struct cbt_snapshot *snapshot,
						const struct pipeline *pipeline,
						const struct pipeline_stage *queue)
{
	VEC_EACH(call, &snapshot->open_calls)
		if (call->tid == queue->tid && stage_stuck_in(pipeline, call))
			return stage_stuck_in(pipeline, call);
	return NULL;
}

/* Frames may go on coming into a leaky queue before it. A program may block a branch on purpose. */
static bool is_surely_stuck(const struct pipeline *pipeline, const struct open_call *call)
{
	const struct call wait = { .detail = call->waiting_in, .stack = call->stack };

	return stage_stuck_in(pipeline, call) && call_wait(&wait) != WAIT_FOR_THREAD;
}

bool explain_pipeline_halt(struct problem *problem, const struct inquiry *inquiry,
			   const struct pipeline *pipeline)
{
	bool has_stopped = pipeline->run_ns >= pipeline->observed_ns + HALT_NS;

	VEC_EACH(call, &inquiry->snapshot->open_calls) {
		const struct node *node = snapshot_node(inquiry->snapshot, call->node);
		const struct pipeline_stage *stage = stage_of(pipeline, call->node);
		bool writes =
			call_wait(&(struct call){ .detail = call->waiting_in }) == WAIT_FOR_ROOM;
		bool is_behind_queue = node && node->kind == NODE_STAGE &&
				       find_plugged_queue(pipeline) &&
				       (!node->pid || node->pid == pipeline->pid);

		if (call->age_ns < pipeline_halt_time(pipeline) ||
		    !(stage ? has_stopped || writes || is_surely_stuck(pipeline, call)
			    : is_behind_queue && writes))
			continue;
		if (stage && call->age_ns < 2 * stage->longest_input_wait_ns &&
		    waits_by_choice(inquiry->snapshot, stage))
			continue;
		*problem = stage_problem(inquiry, pipeline, stage);
		problem->count = 1;
		if (explain_stopped_process(problem, inquiry, call))
			return true;
		if (!stage)
			problem->blame = (struct blame){ .name = node->name,
							 .pid = pipeline->pid,
							 .tid = call->tid };
		problem->kind = call->waiting_in ? "waiting" : UNEXPLAINED;
		problem->summary = texts_format(inquiry->texts, "The stream has stopped. %s",
						open_call_sentence(inquiry->snapshot, call).text);
		problem->advice = "Look at what that stage waits for.";
		if (writes)
			problem->advice = advice_on_output(stage);
		else if (stage->role == STAGE_READS)
			problem->advice = ADVICE_ON_INPUT;
		return true;
	}
	return false;
}
