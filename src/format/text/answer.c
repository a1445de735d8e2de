#include "format/text/answer.h"

#include "diagnose/chain/links.h"
#include "diagnose/explain.h"
#include "diagnose/incidents/machine.h"
#include "format/text/advice.h"
#include "format/text/pipelines.h"
#include "format/text/xruns.h"

#include <sys/param.h>

#define MAX_PROBLEMS 5
#define MAX_STUCK_CALLS 3
#define MAX_RISKS 4

struct answer {
	const struct cbt_snapshot *snapshot;
	struct verdict verdict;
	answer_line_fn *write;
	void *context;
};

#define SAY(answer, tone, depth, ...)                                                              \
	(answer)->write((answer)->context, tone, depth, long_text(__VA_ARGS__).text)

const char *status_words(enum status status)
{
	return status == STATUS_AT_RISK ? "at risk" : status_names[status];
}

static struct long_text misses_text(const struct problem *problem)
{
	struct long_text text = long_text("%s", "");

	if (problem->late_calls)
		long_text_add(&text, "%s", counted(problem->late_calls, "late call").text);
	if (problem->gaps)
		long_text_add(&text, "%s%s", problem->late_calls ? " and " : "",
			      counted(problem->gaps, "gap").text);
	if (problem->count < problem->late_calls + problem->gaps)
		long_text_add(&text, " from %s", counted(problem->count, "stall").text);
	return text;
}

/* What such a call seemed to do, or who ran meanwhile, would only point at a bystander. */
static bool is_told_by_its_incident(const struct problem *problem)
{
	return problem_is_the_machines(problem) || !text_compare(problem->kind, "cpu_quota") ||
	       !text_compare(problem->kind, "rt_throttling") ||
	       !text_compare(problem->kind, "stopped");
}

static void say_what_it_did(struct answer *answer, const struct call *call)
{
	SAY(answer, TONE_PLAIN, 2, "%s", call_explanation(answer->snapshot, call).text);
	/* The lines above tell all of a chain of two. */
	for (size_t i = 1; call->chain.count > 2 && i < call->chain.count; i++)
		SAY(answer, TONE_PLAIN, 2, "Meanwhile %s",
		    link_sentence(answer->snapshot, call, i).text);
	/* The largest part is not the whole story. */
	if ((call->cause == CAUSE_CPU) != (call->breakdown[CAUSE_CPU] > call->deadline_ns))
		SAY(answer, TONE_PLAIN, 2, "In all: %s.", call_breakdown(call).text);
}

/* Cold caches slow the usual code down, but not by much. */
static void say_migrations(struct answer *answer, const struct problem *problem)
{
	const struct node *root = snapshot_root_of(answer->snapshot, problem->worst->node);

	if (text_compare(problem->kind, "slow_code") ||
	    root->migrations < MAX(problem->count, node_count(root) / 10) ||
	    problem->worst->breakdown[CAUSE_CPU] > 2 * hist_percentile(&root->oncpu, 50))
		return;
	SAY(answer, TONE_PLAIN, 2,
	    "It migrated between cores in %" PRIu64 " of %s, which leaves its caches cold.",
	    root->migrations, counted(node_count(root), "call").text);
}

static void say_problem(struct answer *answer, const struct problem *problem)
{
	const struct cbt_snapshot *snapshot = answer->snapshot;
	const struct mark *mark = call_mark(snapshot, problem->worst);

	SAY(answer, TONE_BAD, 1, "%s, %s: %s", problem->kind, misses_text(problem).text,
	    problem->summary);
	SAY(answer, TONE_PLAIN, 2, "%s", call_headline(snapshot, problem->worst).text);
	if (!is_told_by_its_incident(problem))
		say_what_it_did(answer, problem->worst);
	say_migrations(answer, problem);
	if (mark)
		SAY(answer, TONE_PLAIN, 2, "The mark \"%.200s\" followed at %s.", mark->text ?: "",
		    moment(mark->at_ns).text);
	SAY(answer, TONE_PLAIN, 2, "%s", advice_line(problem->kind, problem->advice).text);
}

static void say_problems(struct answer *answer)
{
	size_t shown = 0;

	VEC_EACH(problem, &answer->verdict.problems)
		if (problem->worst && shown++ < MAX_PROBLEMS)
			say_problem(answer, problem);
	if (shown > MAX_PROBLEMS)
		SAY(answer, TONE_PLAIN, 1, "And %s, which -f late shows.",
		    counted(shown - MAX_PROBLEMS, "rarer problem").text);
}

/* Misses that were not kept have no known cause, and so do not count. */
static bool only_the_machine_failed(const struct verdict *verdict)
{
	size_t machines = 0;

	VEC_EACH(problem, &verdict->problems) {
		if (problem_is_the_machines(problem))
			machines++;
		else if (problem->worst || text_compare(problem->kind, UNEXPLAINED) ||
			 problem->stuck)
			return false;
	}
	return machines;
}

static void say_doubt(struct answer *answer)
{
	SAY(answer, TONE_PLAIN, 1, "That does not clear this process: %s.",
	    answer->verdict.coverage.doubt);
}

static void say_missed(struct answer *answer)
{
	const struct coverage *tally = &answer->verdict.coverage;
	size_t kept = answer->snapshot->late_calls.count;
	struct long_text text = long_text("No call was late, but ");
	bool innocent = only_the_machine_failed(&answer->verdict);
	const char *separator = " (";

	if (tally->late) {
		text = long_text("%" PRIu64 " of %s %s late", tally->late,
				 counted(tally->judged, "call").text,
				 tally->late == 1 ? "was" : "were");
		for (int cause = 0; cause < CAUSE_GAP; cause++) {
			if (!tally->by_cause[cause] || innocent)
				continue;
			long_text_add(&text, "%s%s %" PRIu64, separator, cause_names[cause],
				      tally->by_cause[cause]);
			separator = ", ";
		}
		long_text_add(&text, "%s%s", *separator == ',' ? ")" : "",
			      tally->gaps ? ", and " : "");
	}
	if (tally->gaps)
		long_text_add(&text, "there %s %s between calls", tally->gaps == 1 ? "was" : "were",
			      counted(tally->gaps, "gap").text);
	SAY(answer, TONE_BAD, 0, "%s.", text.text);
	if (kept && kept < tally->late + tally->gaps)
		SAY(answer, TONE_PLAIN, 1, "The groups below count the %zu that were kept.", kept);
	if (innocent)
		SAY(answer, TONE_WARNING, 1,
		    "The program is not at fault%s: the machine did not run it in time.",
		    kept < tally->late + tally->gaps || tally->doubt ? " for those" : "");
	if (innocent && tally->doubt)
		say_doubt(answer);
	say_problems(answer);
}

static void say_on_time(struct answer *answer)
{
	const struct coverage *coverage = &answer->verdict.coverage;

	SAY(answer, coverage->doubt || answer->verdict.problems.count ? TONE_WARNING : TONE_GOOD, 0,
	    "No call was %slate%s.", coverage->may_hide_glitch ? "seen to be " : "",
	    coverage->has_period ? " and there was no gap" : "");
	/* The headroom of a client is not that of the graph in which it glitched. */
	if (!coverage->doubts_pace && !answer->snapshot->glitches.count)
		SAY(answer, TONE_PLAIN, 1, "%s",
		    headroom_sentence(answer->snapshot, coverage).text);
	if (coverage->doubt) {
		say_doubt(answer);
		return;
	}
	/* What the graph shows of this process has been said. */
	if (!answer->snapshot->graphs.count) {
		SAY(answer, TONE_PLAIN, 1,
		    "If there was a glitch in this time, it was probably not this process.");
		SAY(answer, TONE_PLAIN, 1,
		    "But a server's clients in series share one period: together they can be late "
		    "when none is alone.");
	}
	SAY(answer, TONE_PLAIN, 1,
	    "A callback that plays silence on time, for want of data or of a try-lock, is not "
	    "seen.");
	if (answer->snapshot->graphs.count)
		return;
	if (coverage->roots_without_deadline)
		SAY(answer, TONE_PLAIN, 1, "Not judged, for lack of a deadline: %s.",
		    counted(coverage->roots_without_deadline, "callback").text);
	if (coverage->left_out)
		SAY(answer, TONE_PLAIN, 1, "Not timed, and only watched for stalls: %s.",
		    coverage->left_out);
}

static size_t say_stuck(struct answer *answer, const problem_list *list, size_t stuck)
{
	VEC_EACH(problem, list) {
		if (!problem->stuck || stuck++ >= MAX_STUCK_CALLS)
			continue;
		SAY(answer, TONE_BAD, 0, "%s", problem->summary);
		if (problem->count)
			SAY(answer, TONE_PLAIN, 1, "%s",
			    advice_line(problem->kind, problem->advice).text);
	}
	return stuck;
}

/* The problems that no call shows. Returns whether there are any. */
static bool say_threads(struct answer *answer)
{
	size_t shown = 0;

	VEC_EACH(problem, &answer->verdict.problems) {
		if ((!problem->thread && !problem->ending) || shown++ >= MAX_PROBLEMS)
			continue;
		SAY(answer, TONE_BAD, 0, "%s: %s", problem->kind, problem->summary);
		SAY(answer, TONE_PLAIN, 1, "%s", advice_line(problem->kind, problem->advice).text);
	}
	return shown;
}

static void say_risks(struct answer *answer)
{
	size_t shown = 0;

	VEC_EACH(risk, &answer->verdict.risks) {
		if (risk->stuck || shown++ >= MAX_RISKS)
			continue;
		SAY(answer, TONE_WARNING, 0, "Risk: %s", risk->summary);
		SAY(answer, TONE_PLAIN, 1, "%s", advice_line(risk->kind, risk->advice).text);
	}
	if (shown > MAX_RISKS)
		SAY(answer, TONE_PLAIN, 0, "And %s, which -f json shows.",
		    counted(shown - MAX_RISKS, "more risk").text);
}

/* Late calls that lost no frame, or whose frames have been counted, need no more words. */
static bool pipelines_tell_all(const struct answer *answer)
{
	const struct coverage *coverage = &answer->verdict.coverage;
	bool are_counted = false;

	VEC_EACH(problem, &answer->verdict.problems)
		if (problem->worst)
			return false;
	VEC_EACH(pipeline, &answer->snapshot->pipelines)
		are_counted |= pipeline->kind == PIPELINE_OBS;
	return are_counted || (answer->snapshot->pipelines.count && !coverage->tightest);
}

static void say_all(struct answer *answer)
{
	const struct verdict *verdict = &answer->verdict;
	const struct coverage *coverage = &verdict->coverage;
	bool threads_in_trouble;
	size_t stuck;

	say_xruns(answer->snapshot, verdict, answer->write, answer->context);
	say_pipelines(answer->snapshot, &answer->verdict, answer->write, answer->context);
	threads_in_trouble = say_threads(answer);
	stuck = say_stuck(answer, &verdict->risks, say_stuck(answer, &verdict->problems, 0));
	if ((answer->snapshot->whole_machine && !coverage->calls) || pipelines_tell_all(answer)) {
		say_risks(answer);
		return;
	}
	if (coverage->late || coverage->gaps)
		say_missed(answer);
	else if (threads_in_trouble)
		SAY(answer, TONE_PLAIN, 0, "No late call shows this.");
	else if (stuck)
		SAY(answer, TONE_PLAIN, 0, "No call that ended was late.");
	else if (!coverage->calls)
		SAY(answer, TONE_WARNING, 0, "No callback ran, so there is nothing to judge.");
	else if (coverage->tightest)
		say_on_time(answer);
	else if (coverage->roots_without_deadline)
		SAY(answer, TONE_PLAIN, 0,
		    "No deadline is known, so no call was judged: give --period or --deadline.");
	else if (coverage->has_syscall)
		SAY(answer, TONE_PLAIN, 0, "A syscall has no deadline, so no call was judged.");
	else
		SAY(answer, TONE_WARNING, 0, "No call was timed, so there is nothing to judge.");
	say_risks(answer);
}

bool answer_write(const struct cbt_snapshot *snapshot, answer_line_fn *write, void *context)
{
	struct answer answer = { snapshot, .write = write, .context = context };
	bool ok = verdict_build(&answer.verdict, snapshot);

	if (ok && snapshot->origin == ORIGIN_TRACE)
		say_all(&answer);
	verdict_free(&answer.verdict);
	return ok;
}
