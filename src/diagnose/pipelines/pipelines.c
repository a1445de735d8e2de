#include "diagnose/pipelines/pipelines.h"

#include "diagnose/pipelines/halts.h"
#include "diagnose/pipelines/obs.h"
#include "diagnose/pipelines/stages.h"
#include "diagnose/pipelines/stalls.h"
#include "diagnose/pipelines/standing.h"
#include "diagnose/verdict.h"

#include <sys/param.h>

#define TIGHT 0.8 /* of a thread's time */
/* Far more than a trace records. Some searches are quadratic. */
#define MOST_PIPELINES 256
#define MOST_STAGES 2048

/* False if it has neither a problem nor a risk. */
static bool explain_pipeline(struct problem *problem, const struct inquiry *inquiry,
			     const struct pipeline *pipeline)
{
	const struct pipeline_stage *costliest = costliest_stage(pipeline);
	const struct pipeline_stage *source = slowest_source(pipeline, false);
	enum standing standing = pipeline_standing(pipeline);

	if (standing == STANDING_OFFLINE || !costliest)
		return false;
	if (standing == STANDING_UNCLEAR)
		return explain_pipeline_halt(problem, inquiry, pipeline) ||
		       explain_crawl(problem, inquiry, pipeline) ||
		       explain_breaks(problem, inquiry, pipeline);
	if (standing == STANDING_OVERLOADED || standing == STANDING_LACKS_INPUT) {
		*problem = standing == STANDING_OVERLOADED
				   ? explain_stage_cost(inquiry, pipeline, costliest)
				   : explain_late_input(inquiry, pipeline, source, false);
		problem->count = MAX(pipeline_shortfall(pipeline), 1);
	} else if (explain_pipeline_halt(problem, inquiry, pipeline) ||
		   explain_slow_taker(problem, inquiry, pipeline) ||
		   (standing != STANDING_HELD_UP &&
		    explain_pipeline_stall(problem, inquiry, pipeline))) {
		return true;
	} else if (standing == STANDING_HELD_UP) {
		*problem =
			explain_slow_stage(inquiry, pipeline, stage_with_most_overtime(pipeline));
		problem->count = MAX(pipeline_shortfall(pipeline), 1);
	} else if (standing == STANDING_SLOW &&
		   explain_pipeline_stop(problem, inquiry, pipeline, pipeline->longest_gap_ns)) {
		problem->count = MAX(pipeline_shortfall(pipeline), 1);
	} else if (stage_thread_share(pipeline, costliest) >= TIGHT &&
		   !stage_may_set_pace(pipeline, costliest)) {
		*problem = explain_stage_cost(inquiry, pipeline, costliest);
		problem->summary = texts_format(
			inquiry->texts,
			"%s Its thread is busy %s of the time, with little to spare.",
			problem->summary, share(stage_thread_share(pipeline, costliest), 1).text);
	} else if (source && pipeline_misses_many(pipeline) && !source->clock_ns &&
		   source->input_wait_ns > pipeline->observed_ns / 2) {
		*problem = stage_problem(inquiry, pipeline, source);
		problem->kind = "waiting";
		problem->summary = texts_format(
			inquiry->texts, "%s never came from %.200s, by the time stamps.",
			counted(pipeline->missing, pipeline_noun(pipeline)).text, source->name);
		problem->advice =
			"That is as it should be if its rate varies. Otherwise look at the "
			"device or the sender.";
	} else {
		return false;
	}
	problem->summary = texts_format(inquiry->texts, "%s %s",
					pipeline_rate_sentence(pipeline).text, problem->summary);
	return true;
}

static int by_count(const void *first, const void *second)
{
	const struct problem *a = first, *b = second;

	return COMPARE(b->count, a->count) ?: text_compare(a->summary, b->summary);
}

/* They come before the late calls of any one thread. */
void find_pipeline_problems(const struct inquiry *inquiry, struct verdict *verdict)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;
	problem_list found = { 0 };

	for (size_t i = 0; i < MIN(snapshot->pipelines.count, MOST_PIPELINES); i++) {
		const struct pipeline *pipeline = &snapshot->pipelines.items[i];
		struct problem problem;

		if (pipeline->stages.count > MOST_STAGES)
			continue;
		if (pipeline->kind == PIPELINE_OBS)
			explain_obs_losses(inquiry, pipeline, verdict, &found);
		else if (explain_pipeline(&problem, inquiry, pipeline))
			problem_append(problem.count ? &found : &verdict->risks, &problem,
				       inquiry->texts);
	}
	VEC_SORT(&found, by_count);
	inquiry->texts->out_of_memory |= !VEC_APPEND_ALL(&found, &verdict->problems);
	VEC_FREE(&verdict->problems);
	verdict->problems = found;
}
