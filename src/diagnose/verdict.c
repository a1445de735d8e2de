#include "diagnose/verdict.h"

#include "diagnose/glitches.h"
#include "diagnose/graphs/xruns.h"
#include "diagnose/incidents/signals.h"
#include "diagnose/pipelines/pipelines.h"
#include "diagnose/purpose.h"
#include "diagnose/risks.h"
#include "diagnose/slow_loops.h"
#include "diagnose/threads/inputs.h"
#include "diagnose/threads/troubles.h"

const char *const status_names[STATUS_COUNT] = { "glitched", "at_risk", "clean", "unknown" };

static enum status status_of(const struct verdict *verdict)
{
	if (verdict->problems.count)
		return STATUS_GLITCHED;
	/* "At risk" says that there was no glitch. */
	if (verdict->coverage.may_hide_glitch)
		return STATUS_UNKNOWN;
	if (verdict->risks.count)
		return STATUS_AT_RISK;
	return verdict->coverage.doubt ? STATUS_UNKNOWN : STATUS_CLEAN;
}

bool verdict_build(struct verdict *verdict, const struct cbt_snapshot *snapshot)
{
	struct inquiry inquiry;

	verdict->status = STATUS_UNKNOWN;
	verdict->calls = calloc(snapshot->late_calls.count + 1, sizeof(*verdict->calls));
	if (!verdict->calls)
		return false;
	coverage_build(&verdict->coverage, snapshot, &verdict->texts);
	if (snapshot->origin == ORIGIN_TRACE) {
		inquiry_open(&inquiry, snapshot, &verdict->texts);
		find_problems(&inquiry, &verdict->problems, verdict->calls);
		set_pauses_aside(snapshot, verdict);
		find_slow_loops(&inquiry, &verdict->problems);
		find_pipeline_problems(&inquiry, verdict);
		add_kills(snapshot, &verdict->texts, &verdict->problems);
		find_empty_inputs(&inquiry, verdict);
		find_risks(&inquiry, &verdict->coverage, &verdict->problems, &verdict->risks);
		find_thread_troubles(&inquiry, verdict);
		set_helpers_aside(snapshot, verdict);
		find_xruns(&inquiry, verdict);
		inquiry_close(&inquiry);
	}
	if (verdict->texts.out_of_memory)
		return false;
	verdict->status = status_of(verdict);
	return true;
}

static const struct problem *find_in(const problem_list *list, const struct verdict *verdict,
				     size_t glitch)
{
	VEC_EACH(problem, list)
		if (glitch < verdict->glitch_summaries.count &&
		    problem->summary == verdict->glitch_summaries.items[glitch])
			return problem;
	return NULL;
}

const struct problem *verdict_explanation_of(const struct verdict *verdict,
					     const struct cbt_snapshot *snapshot,
					     const struct glitch *glitch)
{
	size_t index = glitch - snapshot->glitches.items;

	return find_in(&verdict->problems, verdict, index)
		       ?: find_in(&verdict->risks, verdict, index);
}

bool verdict_blames_culprit(const struct verdict *verdict, const struct cbt_snapshot *snapshot,
			    const struct glitch *glitch)
{
	const struct problem *problem = verdict_explanation_of(verdict, snapshot, glitch);
	const struct glitch_step *culprit = glitch_culprit(glitch);

	return problem && culprit && problem->blame.name &&
	       (!text_compare(problem->blame.name, culprit->name) ||
		(culprit->tid && problem->blame.tid == culprit->tid));
}

int verdict_problem_of(const struct verdict *verdict, const struct cbt_snapshot *snapshot,
		       const struct glitch *glitch)
{
	const struct problem *problem =
		find_in(&verdict->problems, verdict, glitch - snapshot->glitches.items);

	return problem ? (int)(problem - verdict->problems.items) : -1;
}

void verdict_free(struct verdict *verdict)
{
	VEC_FREE(&verdict->problems);
	VEC_FREE(&verdict->risks);
	VEC_FREE(&verdict->glitch_summaries);
	coverage_free(&verdict->coverage);
	free(verdict->calls);
	table_free(&verdict->texts.table);
}
