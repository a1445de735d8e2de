#include "diagnose/pipelines/stalls.h"

#include "base/clock.h"
#include "diagnose/explain.h"
#include "diagnose/pipelines/halts.h"
#include "diagnose/pipelines/stages.h"
#include "diagnose/pipelines/standing.h"
#include "diagnose/purpose.h"

#include <string.h>
#include <sys/param.h>

/* A receiver's buffer hides less. */
#define HARMFUL_LATENESS_NS (50 * MILLISECOND)
#define ALWAYS_BUSY 0.9
#define NEARLY_ALL 0.95
#define FEW_FRAMES 8 /* so many may be waiting when the trace ends */

struct problem explain_late_input(const struct inquiry *inquiry, const struct pipeline *pipeline,
				  const struct pipeline_stage *source, bool at_once)
{
	struct problem problem = stage_problem(inquiry, pipeline, source);
	const struct finding *wait = longest_wait_of(inquiry->snapshot, source);
	struct long_text text =
		at_once ? long_text("%.200s once waited %s for its input", source->name,
				    text_time(source->longest_input_wait_ns).text)
			: long_text("Its input comes late: %.200s waits for it %s of the time",
				    source->name,
				    share(MIN(source->input_wait_ns, pipeline->observed_ns),
					  pipeline->observed_ns)
					    .text);

	if (wait)
		long_text_add(&text, ", in %.100s", finding_text(wait).text);
	problem.kind = "waiting";
	problem.summary = texts_format(inquiry->texts, "%s, and no stage is too slow.", text.text);
	problem.advice = ADVICE_ON_INPUT;
	evidence_number(&problem, "input_wait_ns", source->input_wait_ns);
	return problem;
}

static uint64_t excess_of(const struct cbt_snapshot *snapshot, const struct pipeline_stage *stage)
{
	const struct node *node = snapshot_node(snapshot, stage->node);

	return stage->longest_ns -
	       MIN(stage->longest_ns, node ? hist_percentile(&node->duration, 50) : 0);
}

static const struct pipeline_stage *most_unusual(const struct cbt_snapshot *snapshot,
						 const struct pipeline *pipeline)
{
	const struct pipeline_stage *found = pipeline->stages.items;

	VEC_EACH(stage, &pipeline->stages)
		if (excess_of(snapshot, stage) > excess_of(snapshot, found))
			found = stage;
	return found;
}

struct problem explain_slow_stage(const struct inquiry *inquiry, const struct pipeline *pipeline,
				  const struct pipeline_stage *stage)
{
	const struct node *node = snapshot_node(inquiry->snapshot, stage->node);
	struct problem problem = stage_problem(inquiry, pipeline, stage),
		       cause = { .kind = UNEXPLAINED };
	bool waits_for_workers = false;

	VEC_EACH(recorded, &inquiry->snapshot->slowest_calls) {
		struct call call = *recorded;

		if (call.node != stage->node || cause.summary)
			continue;
		call.deadline_ns = MIN(pipeline->frame_ns ?: HALT_NS, call.duration_ns / 2);
		cause = explain_call(inquiry, &call);
		waits_for_workers = stage->role != STAGE_WRITES &&
				    call_wait(&call) == WAIT_FOR_THREAD && call.chain.count > 1 &&
				    call.chain.items[1].state == LINK_RUNNING;
	}
	problem.kind = cause.kind;
	problem.advice = cause.advice ?: "Trace it again, for longer, to catch such a call.";
	if (!strcmp(cause.kind, "slow_code") ||
	    (!strcmp(cause.kind, "waiting") && waits_for_workers))
		problem.advice = advice_on_stage(pipeline);
	else if (!strcmp(cause.kind, "no_realtime"))
		problem.advice = ADVICE_ON_RIVALS;
	else if (!strcmp(cause.kind, "waiting") && stage->role == STAGE_WRITES)
		problem.advice = advice_on_output(stage);
	else if (!strcmp(cause.kind, "waiting") || !strcmp(cause.kind, "lock"))
		problem.advice =
			"Move that wait out of the stage, or put a longer queue behind it.";
	if (cause.summary && cause.blame.tid != stage->tid)
		problem.blame = cause.blame;
	problem.blame.module = cause.blame.module;
	problem.blame.function = cause.blame.function;
	problem.summary = texts_format(
		inquiry->texts, "%.200s took up to %s for a %s, usually %s.%s%s", stage->name,
		text_time(stage->longest_ns).text, pipeline_noun(pipeline),
		text_time(node ? hist_percentile(&node->duration, 50) : 0).text,
		cause.summary ? " " : "", cause.summary ?: "");
	evidence_number(&problem, "worst_ns", stage->longest_ns);
	return problem;
}

static struct problem explain_without_stage(const struct inquiry *inquiry,
					    const struct pipeline *pipeline,
					    const struct pipeline_stage *loser, bool is_steady)
{
	struct problem problem = stage_problem(inquiry, pipeline, is_steady ? loser : NULL);

	problem.kind = is_steady ? "chain" : UNEXPLAINED;
	problem.summary = texts_format(
		inquiry->texts,
		is_steady
			? "They all reach %.200s about %s after their time, though no stage stalls."
			: "They were lost or late at %.200s, by up to %s, and no stage was "
			  "unusual.",
		loser->name, text_time(loser->most_late_ns).text);
	if (!loser->most_late_ns)
		problem.summary =
			texts_format(inquiry->texts,
				     "%.200s dropped them, and no stage was unusual.", loser->name);
	problem.advice = is_steady
				 ? "Give the pipeline more latency than its stages and queues take."
				 : "Its source may have come late, or the whole process may have "
				   "been stopped or kept from its core.";
	if (!loser->most_late_ns && loser->role == STAGE_WORKS)
		problem.advice =
			"That is as it should be if the program told it to, as with a valve. "
			"Otherwise its input came late.";
	return problem;
}

static struct long_text misses_text(const struct pipeline *pipeline)
{
	uint64_t late = pipeline_late(pipeline), dropped = pipeline_dropped(pipeline);
	/* After a muxer, they may be of the sound too. */
	const char *noun = late + dropped > pipeline->frames + pipeline->missing + FEW_FRAMES
				   ? "buffer"
				   : pipeline_noun(pipeline);

	if (late && dropped)
		return long_text("%s came late, and %" PRIu64 " more %s dropped.",
				 counted(late, noun).text, dropped, dropped == 1 ? "was" : "were");
	if (dropped)
		return long_text("%s %s dropped.", counted(dropped, noun).text,
				 dropped == 1 ? "was" : "were");
	return late ? long_text("%s came late.", counted(late, noun).text)
		    : long_text("The stream stood still for %s.",
				text_time(pipeline->longest_gap_ns).text);
}

bool explain_pipeline_stall(struct problem *problem, const struct inquiry *inquiry,
			    const struct pipeline *pipeline)
{
	const struct pipeline_stage *stage = most_unusual(inquiry->snapshot, pipeline);
	const struct pipeline_stage *source = slowest_source(pipeline, true), *loser = stage;
	uint64_t excess = excess_of(inquiry->snapshot, stage), frame = pipeline->frame_ns;
	uint64_t dropped = pipeline_dropped(pipeline), misses = pipeline_late(pipeline) + dropped;
	uint64_t harmful = MAX(HARMFUL_LATENESS_NS, 2 * frame), spread, least;
	bool stood_still = is_harmful_gap(pipeline, MIN(pipeline->longest_gap_ns, excess));
	bool dried_up = source && MIN(pipeline->longest_gap_ns, source->longest_input_wait_ns) >
					  pipeline_halt_time(pipeline);
	bool is_steady, stage_stalled;

	stood_still |= dried_up;
	if (!misses && !stood_still)
		return false;
	VEC_EACH(other, &pipeline->stages)
		if (other->late + other->dropped > loser->late + loser->dropped)
			loser = other;
	spread = loser->most_late_ns - MIN(loser->most_late_ns, loser->least_late_ns);
	is_steady = loser->most_late_ns && misses > pipeline->frames / 2 && spread < harmful;
	least = MAX(frame / 2, loser->most_late_ns / 3);
	stage_stalled = !is_steady && excess > least &&
			!(dried_up && source->longest_input_wait_ns > 2 * excess);
	if (stage_stalled)
		*problem = explain_slow_stage(inquiry, pipeline, stage);
	else if (dried_up ||
		 (!is_steady && source && source->longest_input_wait_ns > least + 2 * frame))
		*problem = explain_late_input(inquiry, pipeline, source, true);
	else
		*problem = explain_without_stage(inquiry, pipeline, loser, is_steady);
	if (!stage_stalled && !is_steady)
		explain_pipeline_stop(problem, inquiry, pipeline,
				      MAX(loser->most_late_ns, pipeline->longest_gap_ns));
	if (dried_up && !misses && problem->blame.name == source->name && !stage_stalled &&
	    waits_by_choice(inquiry->snapshot, source))
		problem->advice =
			"That is as it should be if the input comes in segments of that length, "
			"as with HLS. Otherwise look at the sender.";
	else if (dropped || stood_still || (!is_steady && loser->most_late_ns > harmful))
		problem->count = MAX(misses, 1);
	problem->summary =
		texts_format(inquiry->texts, "%s %s", misses_text(pipeline).text, problem->summary);
	return true;
}

/* Where frames state no length, the stream says that it lost some, but not how many. */
bool explain_breaks(struct problem *problem, const struct inquiry *inquiry,
		    const struct pipeline *pipeline)
{
	const struct pipeline_stage *broken = broken_stage(pipeline),
				    *costliest = costliest_stage(pipeline);

	if (!broken || stage_thread_share(pipeline, costliest) < ALWAYS_BUSY)
		return false;
	*problem = explain_stage_cost(inquiry, pipeline, costliest);
	problem->count = broken->breaks;
	problem->summary = texts_format(
		inquiry->texts, "%s It reaches %.200s with %s, and one thread never rests. %s",
		pipeline_rate_sentence(pipeline).text, broken->name,
		counted(broken->breaks, "break").text, problem->summary);
	return true;
}

bool explain_slow_taker(struct problem *problem, const struct inquiry *inquiry,
			const struct pipeline *pipeline)
{
	VEC_EACH(sink, &pipeline->stages) {
		double taken = ratio(sink->requests, sink->calls);

		if (!sink->requests || taken > NEARLY_ALL ||
		    sink->calls < sink->requests + FEW_FRAMES)
			continue;
		*problem = stage_problem(inquiry, pipeline, sink);
		problem->kind = "overload";
		problem->count = sink->calls - sink->requests;
		problem->summary = texts_format(inquiry->texts,
						"The program takes only %s of the %s that reach "
						"%.200s. The rest are dropped "
						"there, or pile up.",
						share(taken, 1).text,
						counted(sink->calls, pipeline_noun(pipeline)).text,
						sink->name);
		problem->advice = advice_on_output(sink);
		evidence_number(problem, "requests", sink->requests);
		return true;
	}
	return false;
}

bool explain_crawl(struct problem *problem, const struct inquiry *inquiry,
		   const struct pipeline *pipeline)
{
	const struct pipeline_stage *costliest = costliest_stage(pipeline);

	if (pipeline_has_rate(pipeline) || costliest->longest_ns < HALT_NS)
		return false;
	*problem = explain_slow_stage(inquiry, pipeline, costliest);
	problem->count = 1;
	problem->summary =
		texts_format(inquiry->texts, "The stream hardly moves. %s", problem->summary);
	return true;
}
