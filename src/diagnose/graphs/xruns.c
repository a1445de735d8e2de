#include "diagnose/graphs/xruns.h"

#include "diagnose/graphs/causes.h"

#include <string.h>
#include <sys/param.h>

/* The search for the calls of each glitch is quadratic. */
#define MOST_PAIRS 10000000
#define ENOUGH_CYCLES 20
#define LITTLE_HEADROOM 0.8

/* The glitches of one graph that have one cause. */
struct group {
	struct problem problem;
	bool heard;
};

static bool is_member(const struct graph *graph, int pid)
{
	VEC_EACH(member, &graph->members)
		if (member->pid == pid)
			return true;
	return false;
}

static struct group *add_to_group(const struct inquiry *inquiry, struct table *groups,
				  const struct glitch *glitch)
{
	struct problem alone = explain_glitch(inquiry, glitch);
	/* Which member of a chain is the largest may change from cycle to cycle. */
	bool is_of_one = strcmp(alone.kind, "chain") != 0;
	/* A script or a compiler is a new process each time. */
	int pid = is_member(&inquiry->snapshot->graphs.items[glitch->graph], alone.blame.pid)
			  ? alone.blame.pid
			  : 0;
	const char *key = texts_format(inquiry->texts, "%d %d %s %d %s", glitch->graph,
				       glitch->heard, alone.kind, is_of_one ? pid : 0,
				       is_of_one ? alone.blame.name ?: "" : "");
	struct group *group = table_get(groups, &key, sizeof(key), sizeof(*group));
	struct problem *problem = group ? &group->problem : NULL;

	inquiry->texts->out_of_memory |= !group;
	if (!group)
		return NULL;
	/* They come worst first, and the worst tells of all, unless only another shows its code. */
	if (!problem->count || (!problem->blame.module && alone.blame.module)) {
		alone.count = problem->count;
		alone.lost_ns = problem->lost_ns;
		*group = (struct group){ alone, glitch->heard };
	}
	if (is_of_one && alone.blame.pid != problem->blame.pid)
		problem->blame.pid = problem->blame.tid = 0;
	problem->count++;
	problem->lost_ns += glitch->over_ns;
	return group;
}

/* The glitch in whose cycle the thread of CALL was late, or that its gap followed. */
static const struct glitch *glitch_of_call(const struct cbt_snapshot *snapshot,
					   const struct call *call)
{
	VEC_EACH(glitch, &snapshot->glitches) {
		int64_t period = (int64_t)glitch->period_ns;

		if (call->start_ns < glitch->at_ns + (int64_t)glitch->over_ns + period &&
		    call->start_ns + (int64_t)call->duration_ns > glitch->at_ns - period)
			return glitch;
	}
	return NULL;
}

static bool is_of_glitches_alone(const struct cbt_snapshot *snapshot, const struct verdict *verdict,
				 const struct problem *problem)
{
	for (size_t i = 0; i < snapshot->late_calls.count; i++)
		if (problem_explains(problem, &verdict->calls[i]) &&
		    !glitch_of_call(snapshot, &snapshot->late_calls.items[i]))
			return false;
	return true;
}

static bool is_culprits(const struct glitch *glitch, const struct call *call, bool or_a_helpers)
{
	VEC_EACH(link, &glitch->chain)
		if (or_a_helpers && link->thread.tid == call->tid)
			return true;
	return glitch_culprit(glitch) && glitch_culprit(glitch)->tid == call->tid;
}

/* A traced culprit's own calls, or one that the graph has no cause for, tell more. */
static bool tells_more(const struct problem *of_calls, const struct call *call,
		       const struct glitch *glitch, const struct problem *of_graph)
{
	return !of_graph->worst && strcmp(of_calls->kind, UNEXPLAINED) != 0 &&
	       (!strcmp(of_graph->kind, UNEXPLAINED) ||
		(call->cause != CAUSE_GAP &&
		 is_culprits(glitch, call, !strcmp(of_graph->kind, of_calls->kind))));
}

/* A glitch alone has a sample or two, so those of one cause may lie in several groups. */
static void gather(const struct cbt_snapshot *snapshot, const struct verdict *verdict,
		   struct group **groups, const struct problem *of_calls, struct group *into)
{
	for (size_t i = 0; i < snapshot->late_calls.count; i++) {
		const struct call *call = &snapshot->late_calls.items[i];
		const struct glitch *glitch = problem_explains(of_calls, &verdict->calls[i])
						      ? glitch_of_call(snapshot, call)
						      : NULL;
		struct group **place = glitch ? &groups[glitch - snapshot->glitches.items] : NULL;

		if (!place || *place == into || glitch->graph != into->problem.glitch->graph ||
		    !tells_more(of_calls, call, glitch, &(*place)->problem))
			continue;
		(*place)->problem.count--;
		into->problem.count++;
		*place = into;
	}
}

/* One stall is one problem. Returns whether OF_CALLS has become part of a graph's. */
static bool join(const struct cbt_snapshot *snapshot, const struct verdict *verdict,
		 struct group **groups, const struct problem *of_calls)
{
	const struct call *call = of_calls->worst;
	const struct glitch *glitch = call ? glitch_of_call(snapshot, call) : NULL;
	struct group *group = glitch ? groups[glitch - snapshot->glitches.items] : NULL;
	struct problem joined;

	if (!group || !is_of_glitches_alone(snapshot, verdict, of_calls))
		return false;
	joined = group->problem;
	if (tells_more(of_calls, call, glitch, &joined)) {
		gather(snapshot, verdict, groups, of_calls, group);
		joined = *of_calls;
		joined.glitch = group->problem.glitch;
		joined.count = MAX(joined.count, group->problem.count);
	} else if (!group->heard || (joined.worst && call->cause != CAUSE_GAP)) {
		return false;
	}
	joined.late_calls = group->problem.late_calls + of_calls->late_calls;
	joined.gaps = group->problem.gaps + of_calls->gaps;
	*group = (struct group){ joined, true };
	return true;
}

/* Those that dominate, have not ended or ended a process stay first, and the unexplained last. */
static bool goes_before(const struct problem *problem, const struct problem *other)
{
	bool is_explained = strcmp(problem->kind, UNEXPLAINED) != 0;

	if (other->stuck || other->ending || other->dominates)
		return false;
	if (is_explained != (strcmp(other->kind, UNEXPLAINED) != 0))
		return is_explained;
	return problem->count > other->count;
}

static void insert(problem_list *list, const struct problem *problem, struct texts *texts)
{
	size_t place = 0;

	while (place < list->count && !goes_before(problem, &list->items[place]))
		place++;
	problem_append(list, problem, texts);
	if (texts->out_of_memory)
		return;
	memmove(list->items + place + 1, list->items + place,
		(list->count - 1 - place) * sizeof(*problem));
	list->items[place] = *problem;
}

static void add_unkept(const struct inquiry *inquiry, struct verdict *verdict,
		       const struct graph *graph, const uint64_t kept[2])
{
	uint64_t all[2] = { graph->unheard, graph->xruns - MIN(graph->xruns, graph->unheard) };

	for (int heard = 0; heard < 2; heard++) {
		struct problem problem = { .kind = UNEXPLAINED, .count = all[heard] - kept[heard] };

		if (all[heard] <= kept[heard])
			continue;
		problem.summary = texts_format(
			inquiry->texts,
			"The details of %" PRIu64 " of the %s of %.200s were not kept.",
			problem.count, counted(graph->xruns, "xrun").text, graph->name);
		problem.advice =
			"Keep more of them with --keep-late. Each member's count covers all.";
		problem_append(heard ? &verdict->problems : &verdict->risks, &problem,
			       inquiry->texts);
	}
}

static void add_headroom_risk(const struct inquiry *inquiry, struct verdict *verdict,
			      const struct graph *graph)
{
	uint64_t usual = hist_percentile(&graph->duration, 50), period = graph_period(graph);
	struct problem risk = { .kind = "chain" };

	if (graph->xruns || graph->cycles < ENOUGH_CYCLES || !period || usual > period ||
	    ratio(usual, period) < LITTLE_HEADROOM)
		return;
	risk.summary =
		texts_format(inquiry->texts, "The cycles of %.200s usually take %s of the period.",
			     graph->name, share(usual, period).text);
	risk.advice = "Put fewer clients in series, or make them do less.";
	problem_append(&verdict->risks, &risk, inquiry->texts);
}

static void add_groups(const struct inquiry *inquiry, struct verdict *verdict, struct table *groups)
{
	TABLE_EACH(struct group, group, groups) {
		if (!group->problem.count)
			continue;
		if (!group->heard)
			group->problem.summary = texts_format(
				inquiry->texts, "%s It reaches no output, so its %s went unheard.",
				group->problem.summary, counted(group->problem.count, "xrun").text);
		insert(group->heard ? &verdict->problems : &verdict->risks, &group->problem,
		       inquiry->texts);
	}
}

void find_xruns(const struct inquiry *inquiry, struct verdict *verdict)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;
	struct group **group_of = calloc(snapshot->glitches.count + 1, sizeof(void *));
	uint64_t(*kept)[2] = calloc(snapshot->graphs.count + 1, sizeof(*kept));
	struct table groups = { 0 };

	inquiry->texts->out_of_memory |= !group_of || !kept;
	for (size_t i = 0; group_of && kept && i < snapshot->glitches.count; i++) {
		const struct glitch *glitch = &snapshot->glitches.items[i];

		group_of[i] = add_to_group(inquiry, &groups, glitch);
		kept[glitch->graph][glitch->heard]++;
	}
	if (group_of && kept && !inquiry->texts->out_of_memory) {
		if (snapshot->glitches.count * snapshot->late_calls.count < MOST_PAIRS)
			VEC_KEEP(problem, &verdict->problems,
				 !join(snapshot, verdict, group_of, problem));
		add_groups(inquiry, verdict, &groups);
		for (size_t i = 0; i < snapshot->glitches.count; i++)
			inquiry->texts->out_of_memory |= !VEC_APPEND(
				&verdict->glitch_summaries, &group_of[i]->problem.summary, 1);
		for (size_t i = 0; i < snapshot->graphs.count; i++) {
			add_unkept(inquiry, verdict, &snapshot->graphs.items[i], kept[i]);
			add_headroom_risk(inquiry, verdict, &snapshot->graphs.items[i]);
		}
	}
	table_free(&groups);
	free(group_of);
	free(kept);
}
