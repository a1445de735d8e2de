#include "diagnose/purpose.h"

#include "diagnose/verdict.h"

/* With more time than this, the ordinary scheduler does well enough. */
#define LONGEST_URGENT_NS 25000000

enum purpose purpose_of(const struct cbt_snapshot *snapshot, const struct node *node,
			const struct thread_info *thread)
{
	const struct node *root = snapshot_root_of(snapshot, node->id);
	enum purpose named = name_purpose(root->name) ?: name_purpose(thread ? thread->comm : NULL);

	if (named)
		return named;
	if (is_frame_period(root->period_ns))
		return PURPOSE_VIDEO;
	/* A program that names its scopes names those of its audio and video so. */
	return root->kind == NODE_SCOPE ? PURPOSE_HELPER : PURPOSE_UNKNOWN;
}

/* A process's stream is its quickest loop, or a real-time one that is as quick. */
static bool is_outranked(const struct cbt_snapshot *snapshot, const struct thread_info *thread,
			 const struct node *own)
{
	VEC_EACH(other, &snapshot->threads) {
		const struct node *node = snapshot_node(snapshot, other->node);

		if (other->pid != thread->pid || !node || !node->deadline_ns)
			continue;
		if (period_is_near(node->deadline_ns, own->deadline_ns)
			    ? has_real_time_policy(other)
			    : node->deadline_ns < own->deadline_ns)
			return true;
	}
	return false;
}

bool needs_real_time(const struct cbt_snapshot *snapshot, const struct thread_info *thread)
{
	const struct node *node = snapshot_node(snapshot, thread->node);
	enum purpose purpose = purpose_of(snapshot, node, thread);

	if (purpose != PURPOSE_UNKNOWN)
		return purpose == PURPOSE_AUDIO;
	/* The user or an audio framework has picked these out. */
	if (node->period_source == PERIOD_GIVEN || !node->period_ns ||
	    node->kind == NODE_FUNCTION || node->kind == NODE_SPAN)
		return true;
	return node->kind == NODE_CYCLE && node->deadline_ns <= LONGEST_URGENT_NS &&
	       !is_outranked(snapshot, thread, node);
}

void soften_policy_advice(struct problem *problem, const struct stall *stall)
{
	const struct thread_info *thread = stall->thread;

	if (text_compare(problem->kind, "no_realtime"))
		return;
	if (purpose_of(stall->snapshot, stall->node, thread) >= PURPOSE_VIDEO)
		problem->advice = ADVICE_ON_RIVALS;
	else if (thread && problem->blame.tid == thread->tid && stall->node->kind == NODE_CYCLE &&
		 stall->node->period_source == PERIOD_INFERRED &&
		 is_outranked(stall->snapshot, thread, stall->node))
		problem->advice =
			"If it carries audio, let it have SCHED_FIFO (ulimit -r, or rtkit). "
			"Otherwise its delays do no harm.";
}

static bool is_helper(const struct node *root)
{
	return (root->kind == NODE_SCOPE ||
		(root->kind == NODE_CYCLE && root->period_source == PERIOD_INFERRED)) &&
	       name_purpose(root->name) == PURPOSE_HELPER;
}

static bool only_helpers_missed(const struct cbt_snapshot *snapshot)
{
	VEC_EACH(node, &snapshot->nodes)
		if ((node->late || node->gaps) && !is_helper(snapshot_root_of(snapshot, node->id)))
			return false;
	return true;
}

/* A helper's miss may stand for one of the stream too, which waited for it. */
static bool only_delayed_helpers(const struct cbt_snapshot *snapshot, const struct problem *problem,
				 const struct call_verdict *told)
{
	/* This one stands for the misses that were not kept. */
	if (!problem->worst)
		return !problem->stuck && !problem->thread && !problem->pipeline &&
		       !text_compare(problem->kind, UNEXPLAINED) && only_helpers_missed(snapshot);
	VEC_EACH(call, &snapshot->late_calls) {
		if (problem_explains(problem, told) &&
		    !is_helper(snapshot_root_of(snapshot, call->node)))
			return false;
		told++;
	}
	return is_helper(snapshot_root_of(snapshot, problem->worst->node));
}

void turn_into_risk(struct verdict *verdict, struct problem risk, const char *why)
{
	risk.count = risk.late_calls = risk.gaps = 0;
	risk.worst = NULL;
	risk.summary = texts_format(&verdict->texts, "%s %s", risk.summary, why);
	problem_append(&verdict->risks, &risk, &verdict->texts);
}

/* Nothing says that such a loop meant to keep time: it may sleep for as long as it likes. */
static bool is_own_pause(const struct cbt_snapshot *snapshot, const struct call *call)
{
	const struct node *root = snapshot_root_of(snapshot, call->node);

	VEC_EACH(thread, &snapshot->threads)
		if (thread->tid == call->tid && has_real_time_policy(thread))
			return false;
	return call->cause == CAUSE_GAP && call_wait(call) == WAIT_SLEEP &&
	       root->kind == NODE_CYCLE && root->period_source == PERIOD_INFERRED &&
	       name_purpose(root->name) != PURPOSE_AUDIO;
}

static bool only_paused(const struct cbt_snapshot *snapshot, const struct problem *problem,
			const struct call_verdict *told)
{
	bool paused = false;

	if (problem->stuck || problem->thread || text_compare(problem->kind, UNEXPLAINED))
		return false;
	/* The problem without a call stands for those that were not kept. */
	VEC_EACH(call, &snapshot->late_calls) {
		if ((told++)->advice != problem->advice && problem->worst)
			continue;
		if (!is_own_pause(snapshot, call))
			return false;
		paused = true;
	}
	return paused;
}

void set_pauses_aside(const struct cbt_snapshot *snapshot, struct verdict *verdict)
{
	VEC_EACH(problem, &verdict->problems) {
		struct problem risk = *problem;

		if (!problem->worst || !only_paused(snapshot, problem, verdict->calls))
			continue;
		risk.summary = texts_format(&verdict->texts,
					    "%s chose to sleep for longer than it usually does.",
					    snapshot_node(snapshot, problem->worst->node)->name);
		risk.advice = "If it should keep time, give its period with --period.";
		turn_into_risk(verdict, risk, ONLY_IF_IT_FEEDS);
		verdict->coverage.may_hide_glitch = true;
		verdict->coverage.doubt = "a loop paused, and may have no period at all";
	}
	VEC_KEEP(problem, &verdict->problems, !only_paused(snapshot, problem, verdict->calls));
}

void set_helpers_aside(const struct cbt_snapshot *snapshot, struct verdict *verdict)
{
	bool has_stream = false;

	CHILD_EACH(root, snapshot, NO_NODE)
		has_stream |= root->deadline_ns && root->duration.count && !is_helper(root);
	/* A stream that never waits has no cycle. */
	VEC_EACH(problem, &verdict->problems)
		has_stream |=
			problem->thread && name_purpose(problem->blame.comm) != PURPOSE_HELPER;
	if (!has_stream)
		return;
	VEC_EACH(problem, &verdict->problems)
		if (only_delayed_helpers(snapshot, problem, verdict->calls))
			turn_into_risk(verdict, *problem, ONLY_IF_IT_FEEDS);
	VEC_KEEP(problem, &verdict->problems,
		 !only_delayed_helpers(snapshot, problem, verdict->calls));
}

const char *advice_on_work(enum purpose purpose)
{
	if (purpose == PURPOSE_VIDEO)
		return "Use a faster preset or more threads, or lower the resolution or the frame "
		       "rate";
	return purpose == PURPOSE_HELPER ? "Do less work in one call"
					 : "Do less work in one call, or use a larger buffer";
}
