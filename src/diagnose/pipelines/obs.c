#include "diagnose/pipelines/obs.h"

#include "diagnose/pipelines/stages.h"
#include "diagnose/pipelines/standing.h"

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

static struct problem explain_loss(const struct inquiry *inquiry, const struct pipeline *pipeline,
				   const struct pipeline_stage *stage, const problem_list *problems)
{
	const struct node *scope = costliest_scope(inquiry->snapshot, stage);
	struct problem problem = stage_problem(inquiry, pipeline, stage);

	if (stage->role == STAGE_WRITES) {
		problem.kind = "waiting";
		problem.summary = "The network or the server takes the stream too slowly.";
		problem.advice =
			"Lower the bitrate, or use a better connection or a nearer server.";
		return problem;
	}
	if (scope && stage_frame_cost(pipeline, stage) > pipeline->frame_ns * 9 / 10) {
		problem = explain_stage_cost(inquiry, pipeline, stage);
		if (scope->id == stage->node)
			return problem;
		problem.blame.name = scope->name;
		problem.summary =
			texts_format(inquiry->texts, "%s Most of that is in the scope %.200s.",
				     problem.summary, scope->name);
		return problem;
	}
	problem.kind = UNEXPLAINED;
	problem.summary = "No scope was slow at the time.";
	problem.advice =
		"Its thread may have been kept from its core, or a hardware encoder may be "
		"too slow.";
	VEC_EACH(cause, problems) {
		if (!is_about(inquiry->snapshot, stage, cause))
			continue;
		problem.kind = cause->kind;
		problem.summary = cause->summary;
		problem.advice = cause->advice;
		problem.blame = cause->blame;
		break;
	}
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

/* The problem that stands for the misses which were not kept is theirs if all misses are. */
static bool has_all_misses(const struct cbt_snapshot *snapshot, const struct pipeline *pipeline)
{
	VEC_EACH(node, &snapshot->nodes) {
		bool is_known = !node->late && !node->gaps;

		VEC_EACH(stage, &pipeline->stages)
			is_known |= is_on_thread_of(snapshot, stage, node->id);
		if (!is_known)
			return false;
	}
	return true;
}

void explain_obs_losses(const struct inquiry *inquiry, const struct pipeline *pipeline,
			problem_list *problems, problem_list *found)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;

	VEC_EACH(stage, &pipeline->stages) {
		/* The encoder counts a frame as skipped only when it gets to it, which may take
		 * long. */
		bool has_lost =
			stage->dropped || (stage->role == STAGE_ENCODES &&
					   pipeline_standing(pipeline) > STANDING_KEEPS_UP &&
					   stage_frame_cost(pipeline, stage) > pipeline->frame_ns);

		if (has_lost) {
			struct problem problem = explain_loss(inquiry, pipeline, stage, problems);

			problem.count = stage->dropped ?: pipeline_shortfall(pipeline);
			problem.summary = texts_format(inquiry->texts, "%s %s",
						       loss_text(stage).text, problem.summary);
			problem_append(found, &problem, inquiry->texts);
		}
		/* A stage that has stopped counts nothing any more. */
		VEC_KEEP(problem, problems,
			 !is_about(snapshot, stage, problem) || (problem->stuck && !has_lost));
	}
	if (has_all_misses(snapshot, pipeline))
		VEC_KEEP(problem, problems,
			 problem->worst || problem->stuck ||
				 strcmp(problem->kind, UNEXPLAINED) != 0);
}
