#include "format/text/verdict.h"

#include "format/text/words.h"
#include "model/totals.h"

#include <string.h>

#define MAX_GROUPS 5
#define MAX_STUCK_CALLS 3
/* Fewer calls on time than this clear nobody. */
#define ENOUGH_CALLS 20

/* What the nodes add up to. */
struct tally {
	uint64_t calls, judged, unjudged, late, gaps, by_cause[CAUSE_COUNT];
	size_t roots_without_deadline;
	bool has_period;
	const struct node *tightest; /* the one with the least headroom */
	uint64_t worst_ns;	     /* its worst call */
};

/* Late calls with the same cause and culprit. */
struct group {
	const struct call *worst;
	uint64_t count;
};

#define SAY(verdict, tone, depth, ...) say(verdict, tone, depth, long_text(__VA_ARGS__).text)

static void say(struct verdict *verdict, enum tone tone, int depth, const char *text)
{
	char *copy = strdup(text);
	struct verdict_line *line = copy ? VEC_ADD(&verdict->lines) : NULL;

	if (!line) {
		free(copy);
		verdict->out_of_memory = true;
		return;
	}
	*line = (struct verdict_line){ tone, depth, copy };
}

static void consider_worst(struct tally *tally, const struct node *node, uint64_t ns)
{
	if (!node || !node->deadline_ns)
		return;
	if (!tally->tightest ||
	    ratio(ns, node->deadline_ns) > ratio(tally->worst_ns, tally->tightest->deadline_ns)) {
		tally->tightest = node;
		tally->worst_ns = ns;
	}
}

static struct tally take_tally(const struct cbt_snapshot *snapshot)
{
	struct tally tally = { 0 };

	VEC_EACH(node, &snapshot->nodes) {
		tally.calls += node_count(node);
		tally.late += node->late;
		tally.gaps += node->gaps;
		for (int cause = 0; cause < CAUSE_GAP; cause++)
			tally.by_cause[cause] += node->late_by_cause[cause];
		if (!node->deadline_ns && !node->late) {
			tally.roots_without_deadline += node->parent == NO_NODE && node_count(node);
			continue;
		}
		tally.judged += node->duration.count;
		tally.unjudged += node->untimed + node->abandoned;
		tally.has_period |= node->period_ns && node->interval.count;
		if (node->duration.count)
			consider_worst(&tally, node, node->duration.max);
	}
	/* These count from the wake-up, as deadlines do. */
	VEC_EACH(call, &snapshot->slowest_calls)
		consider_worst(&tally, snapshot_node(snapshot, call->node), call->duration_ns);
	return tally;
}

static struct long_text group_title(const struct call *call)
{
	const char *culprit = call->has_culprit ? call->culprit.comm : NULL;
	struct long_text title = long_text("%s", cause_names[call->cause]);

	if (call->cause == CAUSE_CPU || call->cause == CAUSE_FAULT)
		return title;
	if (call->throttled)
		long_text_add(&title, ", by real-time throttling");
	else if (culprit && !call->woken_by)
		long_text_add(&title, ", by %s", culprit);
	else if (call->detail)
		long_text_add(&title, ", in %s", call->detail);
	return title;
}

static void say_group(struct verdict *verdict, const struct cbt_snapshot *snapshot,
		      const struct group *group)
{
	const struct call *worst = group->worst;
	const struct mark *mark = call_mark(snapshot, worst);

	SAY(verdict, TONE_BAD, 1, "%s: %s%s", group_title(worst).text,
	    counted(group->count, worst->cause == CAUSE_GAP ? "gap" : "late call").text,
	    group->count > 1 ? ", the worst:" : "");
	say(verdict, TONE_PLAIN, 2, call_headline(snapshot, worst).text);
	say(verdict, TONE_PLAIN, 2, call_explanation(snapshot, worst).text);
	if (mark)
		SAY(verdict, TONE_PLAIN, 2, "The mark \"%.200s\" followed at %s.", mark->text ?: "",
		    moment(mark->at_ns).text);
	SAY(verdict, TONE_PLAIN, 2, "Advice: %s", call_advice(snapshot, worst));
}

/* The calls come worst first, and so their groups do. */
static void say_groups(struct verdict *verdict, const struct cbt_snapshot *snapshot)
{
	struct table groups = { 0 };
	size_t shown = 0;

	VEC_EACH(call, &snapshot->late_calls) {
		struct long_text key = long_text("%d %s", call->node, group_title(call).text);
		struct group *group =
			table_get(&groups, key.text, strlen(key.text), sizeof(*group));

		if (!group) {
			verdict->out_of_memory = true;
			break;
		}
		if (!group->count++)
			group->worst = call;
	}
	TABLE_EACH(struct group, group, &groups)
		if (shown++ < MAX_GROUPS)
			say_group(verdict, snapshot, group);
	if (shown > MAX_GROUPS)
		SAY(verdict, TONE_PLAIN, 1, "And %s, which -f late shows.",
		    counted(shown - MAX_GROUPS, "milder group").text);
	table_free(&groups);
}

static void say_missed(struct verdict *verdict, const struct cbt_snapshot *snapshot,
		       const struct tally *tally)
{
	struct long_text text = long_text("No call was late, but ");
	const char *separator = " (";

	if (tally->late) {
		text = long_text("%" PRIu64 " of %s %s late", tally->late,
				 counted(tally->judged, "call").text,
				 tally->late == 1 ? "was" : "were");
		for (int cause = 0; cause < CAUSE_GAP; cause++) {
			if (!tally->by_cause[cause])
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
	SAY(verdict, TONE_BAD, 0, "%s.", text.text);
	if (snapshot->late_calls.count && snapshot->late_calls.count < tally->late + tally->gaps)
		SAY(verdict, TONE_PLAIN, 1, "The groups below count the %zu that were kept.",
		    snapshot->late_calls.count);
	say_groups(verdict, snapshot);
}

/* Why the lack of late calls does not clear the process; NULL if it does. */
static const char *doubt(const struct cbt_snapshot *snapshot, const struct tally *tally)
{
	const struct node *node = tally->tightest;

	if (tally->worst_ns > node->deadline_ns)
		return "that call ran before this deadline was known or in force";
	if (snapshot_spoiled(snapshot) & EVIDENCE_CALLS)
		return "some calls were lost";
	if (tally->unjudged)
		return "some calls could not be timed";
	if (tally->judged < ENOUGH_CALLS)
		return "too few calls were seen";
	return NULL;
}

static void say_on_time(struct verdict *verdict, const struct cbt_snapshot *snapshot,
			const struct tally *tally)
{
	const struct node *node = tally->tightest;
	const char *reason = doubt(snapshot, tally);
	struct long_text worst = long_text(
		"At worst %.300s took %s of %s", node_text(snapshot, node).text,
		text_time(tally->worst_ns).text, budget_text(node, node->deadline_ns).text);

	SAY(verdict, reason ? TONE_WARNING : TONE_GOOD, 0, "No call was %slate%s.",
	    reason ? "seen to be " : "", tally->has_period ? " and there was no gap" : "");
	if (tally->worst_ns <= node->deadline_ns)
		long_text_add(&worst, ", which leaves %s headroom",
			      share(node->deadline_ns - tally->worst_ns, node->deadline_ns).text);
	SAY(verdict, TONE_PLAIN, 1, "%s.", worst.text);
	if (reason) {
		SAY(verdict, TONE_PLAIN, 1, "That does not clear this process: %s.", reason);
		return;
	}
	say(verdict, TONE_PLAIN, 1,
	    "If there was a glitch in this time, it was probably not this process.");
	say(verdict, TONE_PLAIN, 1,
	    "But clients in series share one period: together they can be late when none is "
	    "alone.");
	if (tally->roots_without_deadline)
		SAY(verdict, TONE_PLAIN, 1, "Not judged, for lack of a deadline: %s.",
		    counted(tally->roots_without_deadline, "callback").text);
}

static size_t say_stuck(struct verdict *verdict, const struct cbt_snapshot *snapshot)
{
	size_t stuck = 0;

	VEC_EACH(call, &snapshot->open_calls)
		if (open_call_is_stuck(snapshot, call) && stuck++ < MAX_STUCK_CALLS)
			say(verdict, TONE_BAD, 0, open_call_sentence(snapshot, call).text);
	return stuck;
}

static void say_policy(struct verdict *verdict, const struct cbt_snapshot *snapshot)
{
	enum tone tone = TONE_PLAIN;
	const struct thread_info *first = NULL;
	size_t count = 0;

	VEC_EACH(thread, &snapshot->threads) {
		const struct node *node = snapshot_node(snapshot, thread->node);

		if (!node || !thread->policy || has_real_time_policy(thread))
			continue;
		count++;
		if (!first ||
		    (node->deadline_ns && !snapshot_node(snapshot, first->node)->deadline_ns))
			first = thread;
	}
	if (!first)
		return;
	if (snapshot_node(snapshot, first->node)->deadline_ns)
		tone = TONE_WARNING;
	SAY(verdict, tone, 0, "%.300s runs without a real-time policy (thread %d, %s)%s%s.",
	    node_text(snapshot, snapshot_node(snapshot, first->node)).text, first->tid,
	    first->policy, count > 1 ? ", like " : "",
	    count > 1 ? counted(count - 1, "other thread").text : "");
	if (tone == TONE_WARNING)
		say(verdict, TONE_PLAIN, 1,
		    "Advice: Any busy program can delay it. Let it have SCHED_FIFO (ulimit -r, or "
		    "rtkit).");
}

static void say_migrations(struct verdict *verdict, const struct cbt_snapshot *snapshot)
{
	const struct node *most = NULL;

	CHILD_EACH(root, snapshot, NO_NODE)
		if (root->migrations > (most ? most->migrations : 0))
			most = root;
	if (most)
		SAY(verdict, TONE_PLAIN, 0,
		    "%.300s migrated between cores in %" PRIu64 " of %s; taskset would pin it.",
		    node_text(snapshot, most).text, most->migrations,
		    counted(node_count(most), "call").text);
}

bool verdict_build(struct verdict *verdict, const struct cbt_snapshot *snapshot)
{
	struct tally tally = take_tally(snapshot);
	size_t stuck;

	if (snapshot->origin != ORIGIN_TRACE)
		return true;
	stuck = say_stuck(verdict, snapshot);
	if (tally.late || tally.gaps)
		say_missed(verdict, snapshot, &tally);
	else if (stuck)
		say(verdict, TONE_PLAIN, 0, "No call that ended was late.");
	else if (!tally.calls)
		say(verdict, TONE_WARNING, 0, "No callback ran, so there is nothing to judge.");
	else if (tally.tightest)
		say_on_time(verdict, snapshot, &tally);
	else if (tally.roots_without_deadline)
		say(verdict, TONE_PLAIN, 0,
		    "No deadline is known, so no call was judged: give --period or --deadline.");
	else
		say(verdict, TONE_WARNING, 0, "No call was timed, so there is nothing to judge.");
	say_policy(verdict, snapshot);
	say_migrations(verdict, snapshot);
	return !verdict->out_of_memory;
}

void verdict_free(struct verdict *verdict)
{
	VEC_EACH(line, &verdict->lines)
		free(line->text);
	VEC_FREE(&verdict->lines);
}
