#include "diagnose/pipelines/obs.h"

#include "diagnose/pipelines/stages.h"
#include "diagnose/pipelines/standing.h"
#include "diagnose/purpose.h"

#include <string.h>

static bool is_on_thread_of(const struct cbt_snapshot *snapshot, const struct pipeline_stage *stage,
			    int node)
{
	return stage->node != NO_NODE && node != NO_NODE &&
	       snapshot_root_of(snapshot, node) == snapshot_root_of(snapshot, stage->node);
}

static bool is_about(const struct cbt_snapshot *snapshot, const struct pipeline_stage *stage,
		     const struct problem *problem)
{
	return is_on_thread_of(snapshot, stage,
			       problem->worst	? problem->worst->node
			       : problem->stuck ? problem->stuck->node
						: NO_NODE);
}

/* The problem may have begun on another thread, behind which this stage's had to wait. */
static uint64_t time_lost_to(const struct cbt_snapshot *snapshot, const struct verdict *verdict,
			     const struct pipeline_stage *stage, const struct problem *problem)
{
	uint64_t lost = 0;

	if (problem->stuck)
		return is_about(snapshot, stage, problem) ? problem->stuck->age_ns : 0;
	VEC_EACH(call, &snapshot->late_calls)
		if (problem_explains(problem, &verdict->calls[call - snapshot->late_calls.items]) &&
		    is_on_thread_of(snapshot, stage, call->node))
			lost += call->duration_ns;
	return lost;
}

/* A cause that is known goes before one that is not. NULL if nothing held the stage up. */
static const struct problem *main_cause(const struct cbt_snapshot *snapshot,
					const struct verdict *verdict,
					const struct pipeline_stage *stage)
{
	const struct problem *found = NULL;
	uint64_t most = 0;

	VEC_EACH(problem, &verdict->problems) {
		uint64_t lost = time_lost_to(snapshot, verdict, stage, problem);

		if (lost > most && (!found || strcmp(problem->kind, UNEXPLAINED) != 0)) {
			most = lost;
			found = problem;
		}
	}
	return found;
}

/* The innermost scope that has over half of the stage's time. */
static const struct node *costliest_scope(const struct cbt_snapshot *snapshot,
					  const struct pipeline_stage *stage)
{
	const struct node *found = snapshot_node(snapshot, stage->node);

	VEC_EACH(node, &snapshot->nodes)
		if (found && node->parent == found->id && node->duration.sum > stage->own_ns / 2)
			found = node;
	return found;
}

/* Encoders take turns on one thread. */
static uint64_t cost_on_thread(const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	uint64_t sum = 0;

	VEC_EACH(each, &pipeline->stages)
		if (each->role == stage->role)
			sum += stage_frame_cost(pipeline, each);
	return sum;
}

static struct problem explain_loss(const struct inquiry *inquiry, const struct pipeline *pipeline,
				   const struct pipeline_stage *stage,
				   const struct verdict *verdict)
{
	const struct problem *cause = main_cause(inquiry->snapshot, verdict, stage);
	const struct node *scope = costliest_scope(inquiry->snapshot, stage);
	struct problem problem = stage_problem(inquiry, pipeline, stage);

	if (stage->role == STAGE_WRITES) {
		problem.kind = "waiting";
		problem.summary = "The network or the server takes the stream too slowly.";
		problem.advice =
			"Lower the bitrate, or use a better connection or a nearer server.";
		return problem;
	}
	if (scope && cost_on_thread(pipeline, stage) > pipeline->frame_ns * 9 / 10) {
		problem = explain_stage_cost(inquiry, pipeline, stage);
		if (stage->role == STAGE_RENDERS && !strcmp(problem.kind, "overload"))
			problem.advice = "Use fewer or simpler sources and filters, a smaller "
					 "canvas or a lower frame rate; or leave OBS more of "
					 "the GPU.";
		if (scope->id == stage->node)
			return problem;
		problem.blame.name = scope->name;
		problem.summary =
			texts_format(inquiry->texts, "%s Most of that is in the scope %.200s.",
				     problem.summary, scope->name);
		return problem;
	}
	if (!cause) {
		problem.kind = UNEXPLAINED;
		problem.summary = "No scope was slow at the time.";
		problem.advice =
			"Its thread may have been kept from its core, or a hardware encoder may be "
			"too slow.";
		return problem;
	}
	problem.kind = cause->kind;
	problem.summary = cause->summary;
	problem.advice = cause->advice;
	problem.blame = cause->blame;
	if (!strcmp(cause->kind, "waiting") && cause->worst &&
	    call_wait(cause->worst) == WAIT_FOR_ROOM)
		problem.advice = "The recording cannot be written fast enough: use a faster "
				 "disk, or lower the bitrate.";
	return problem;
}

static struct long_text loss_text(const struct pipeline_stage *stage)
{
	struct long_text frames = counted(stage->dropped, "frame");
	const char *was = stage->dropped == 1 ? "was" : "were";

	if (!stage->dropped)
		return long_text("The encoder is falling behind, and will skip frames.");
	if (stage->role == STAGE_RENDERS)
		return long_text("%s lagged in rendering.", frames.text);
	if (stage->role == STAGE_ENCODES)
		return long_text("%s %s skipped by the encoder.", frames.text, was);
	return long_text("%s %s dropped by the output %.200s.", frames.text, was, stage->name);
}

static bool is_scope_of(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline,
			int node)
{
	const struct node *root = snapshot_root_of(snapshot, node);

	return root && root->kind == NODE_SCOPE && root->pid == pipeline->pid;
}

/* The problem that stands for the misses which were not kept is OBS's if all misses are. */
static bool has_all_misses(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline)
{
	VEC_EACH(node, &snapshot->nodes)
		if ((node->late || node->gaps) && !is_scope_of(snapshot, pipeline, node->id))
			return false;
	return true;
}

/* Its audio thread takes from buffers, and catches up without a loss. */
static bool cost_nothing(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline,
			 const struct problem *problem)
{
	return problem->worst && is_scope_of(snapshot, pipeline, problem->worst->node);
}

void explain_obs_losses(const struct inquiry *inquiry, const struct pipeline *pipeline,
			struct verdict *verdict, problem_list *found)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;
	problem_list *problems = &verdict->problems;

	VEC_EACH(stage, &pipeline->stages) {
		/* The encoder counts a frame as skipped only when it gets to it, which may take
		 * long. */
		bool has_lost =
			stage->dropped || (stage->role == STAGE_ENCODES &&
					   pipeline_standing(pipeline) > STANDING_KEEPS_UP &&
					   stage_frame_cost(pipeline, stage) > pipeline->frame_ns);
		const char *told = NULL;

		if (has_lost) {
			struct problem problem = explain_loss(inquiry, pipeline, stage, verdict);

			told = problem.summary;
			problem.count = stage->dropped ?: pipeline_shortfall(pipeline);
			problem.summary = texts_format(inquiry->texts, "%s %s",
						       loss_text(stage).text, problem.summary);
			problem_append(found, &problem, inquiry->texts);
		}
		/* A stage that has stopped counts nothing any more. */
		VEC_KEEP(problem, problems,
			 problem->summary != told && (!is_about(snapshot, stage, problem) ||
						      (problem->stuck && !has_lost)));
	}
	VEC_EACH(problem, problems)
		if (cost_nothing(snapshot, pipeline, problem))
			turn_into_risk(verdict, *problem, "OBS loses nothing by that alone.");
	VEC_KEEP(problem, problems, !cost_nothing(snapshot, pipeline, problem));
	if (has_all_misses(snapshot, pipeline))
		VEC_KEEP(problem, problems,
			 problem->worst || problem->stuck ||
				 strcmp(problem->kind, UNEXPLAINED) != 0);
}
