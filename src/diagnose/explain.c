#include "diagnose/explain.h"

#include "diagnose/chain/links.h"
#include "diagnose/families.h"
#include "diagnose/tracer.h"
#include "model/meaning.h"
#include "model/words.h"

/* Servers report an xrun from another thread, and a line of output passes through a pipe. */
#define MARK_LAG_NS 250000000
#define STUCK_WITHOUT_DEADLINE_NS 1000000000

struct long_text call_headline(const struct cbt_snapshot *snapshot, const struct call *call)
{
	const struct node *node = snapshot_node(snapshot, call->node);
	struct long_text text = long_text("%s%.300s ", time_of_day(snapshot, call->start_ns).text,
					  node_text(snapshot, node).text);
	bool late = call->deadline_ns && call->duration_ns > call->deadline_ns;

	if (call->cause == CAUSE_GAP) {
		long_text_add(&text, "had a gap at %s: the next call came %s after it was due.",
			      moment(call->start_ns).text, text_time(call->duration_ns).text);
		return text;
	}
	long_text_add(&text, "was %s at %s: %s", late ? "late" : "slow",
		      moment(call->start_ns).text, text_time(call->duration_ns).text);
	if (call->deadline_ns)
		long_text_add(&text, " of %s", budget_text(node, call->deadline_ns).text);
	long_text_add(&text, ".");
	return text;
}

static bool culprit_is_thread(const struct call *call)
{
	return call_culprit(call) >= CULPRIT_TRACER;
}

/* What follows is true of the longest episode only, so say when that is not most of the time. */
static struct long_text time_in_cause(const struct call *call)
{
	uint64_t total = call->breakdown[call->cause];

	if (call->episode_ns && call->episode_ns < total - total / 5)
		return long_text("%s in all, the longest time %s", text_time(total).text,
				 text_time(call->episode_ns).text);
	return long_text("%s", text_time(total).text);
}

static void add_wait(struct long_text *text, const struct cbt_snapshot *snapshot,
		     const struct call *call)
{
	if (call->detail)
		long_text_add(text, " in %s", call->detail);
	if (call->chain.count && call->chain.items->timeouts)
		long_text_add(text, " in %" PRIu64 " slices", call->chain.items->timeouts + 1);
	long_text_add(text, "%s", caller_text(", under ", call->stack).text);
	if (call->woken_by)
		long_text_add(text, ", until an interrupt (%s) woke it", call->woken_by);
	else if (call_polled(call))
		long_text_add(text, ", until %s was done",
			      thread_text(snapshot, &call->culprit).text);
	else if (culprit_is_thread(call))
		long_text_add(text, ", until %s woke it%s",
			      thread_text(snapshot, &call->culprit).text,
			      caller_text(" from ", call->culprit_stack).text);
	/* Older files flag a stop by a signal or by us too. */
	if (call->priority_inversion && call_culprit(call) != CULPRIT_TRACER &&
	    stack_action(call->culprit_stack) != ACTION_SIGNAL)
		long_text_add(text, ": priority inversion");
}

static void add_holder(struct long_text *text, const struct cbt_snapshot *snapshot,
		       const struct call *call)
{
	if (call->throttled)
		long_text_add(text, ", because of real-time throttling");
	else if (culprit_is_thread(call))
		long_text_add(text, ", while %s held the core%s",
			      thread_text(snapshot, &call->culprit).text,
			      caller_text(" in ", call->culprit_stack).text);
	else if (call->has_culprit)
		long_text_add(text, ", while the core was idle");
}

static void add_faults(struct long_text *text, const struct call *call)
{
	if (call->minor_faults && call->major_faults)
		long_text_add(text, "%" PRIu64 " minor and ", call->minor_faults);
	if (call->major_faults)
		long_text_add(text, "%s", counted(call->major_faults, "major page fault").text);
	else if (call->minor_faults)
		long_text_add(text, "%s", counted(call->minor_faults, "minor page fault").text);
	else
		long_text_add(text, "page faults");
	long_text_add(text, "%s", caller_text(", under ", call->stack).text);
}

static void add_costliest_child(struct long_text *text, const struct cbt_snapshot *snapshot,
				const struct call *call)
{
	struct table times = { 0 };
	const struct node *costliest = NULL;
	uint64_t most = 0;

	VEC_EACH(span, &call->spans) {
		const struct node *child = snapshot_node(snapshot, span->node);
		uint64_t *time;

		if (span->kind != SPAN_CALL || span->start_ns < call->start_ns || !child ||
		    child->parent != call->node)
			continue;
		time = table_get(&times, &child->id, sizeof(child->id), sizeof(*time));
		if (!time)
			break;
		*time += span->duration_ns;
		if (*time > most) {
			most = *time;
			costliest = child;
		}
	}
	table_free(&times);
	if (costliest)
		long_text_add(text, "; %.300s took %s%s", node_text(snapshot, costliest).text,
			      call->spans_cut ? "at least " : "", text_time(most).text);
}

static void add_hot_spot(struct long_text *text, const struct node *node, const struct call *call)
{
	const struct hot_spot *hottest = call->hot_spots.items;
	const struct stack *stack = hottest->stack;
	uint64_t all = 0;

	if (!stack)
		return;
	VEC_EACH(spot, &call->hot_spots)
		all += spot->count;
	long_text_add(text, "; %" PRIu64 " of %s fell in %.300s", hottest->count,
		      counted(all, "sample").text, function_name(stack->frames).text);
	/* Older files have a share even where no call was on time. */
	if (hottest->usual_share >= 0 && node->late < node->duration.count)
		long_text_add(text, " (%s in calls on time)", share(hottest->usual_share, 1).text);
	if (frame_is_runtime(stack->frames))
		long_text_add(text, "%s", caller_text(", under ", stack).text);
}

/* Stolen time looks like computing, and a quota like an idle core. Empty if nothing befell it. */
static struct long_text incident_text(const struct cbt_snapshot *snapshot, const struct call *call)
{
	struct thread_info thread = { .tid = call->tid, .policy = call->policy };
	struct texts texts = { 0 };
	struct stall stall = { snapshot, call, snapshot_node(snapshot, call->node),
			       &thread,	 "It", &texts };
	struct problem problem = { .summary = "" };
	struct long_text text;

	if (snapshot->incidents.count)
		explain_incident(&problem, &stall);
	text = long_text("%s", problem.summary);
	table_free(&texts.table);
	return text;
}

struct long_text call_explanation(const struct cbt_snapshot *snapshot, const struct call *recorded)
{
	const struct call followed = call_by_chain(recorded), *call = &followed;
	struct short_text total = text_time(call->breakdown[call->cause]);
	struct long_text text = incident_text(snapshot, call);

	if (*text.text)
		return text;
	if (call->tracer_ns && call_was_held_up(call))
		return long_text("cbtrace itself held it up for %s: %s.",
				 text_time(call->tracer_ns).text, tracer_deed(call->tracer_cause));
	switch (call->cause) {
	case CAUSE_BLOCKED:
		text = long_text("It was blocked %s", time_in_cause(call).text);
		add_wait(&text, snapshot, call);
		break;
	case CAUSE_PREEMPTED:
		text = long_text("It was preempted %s", time_in_cause(call).text);
		add_holder(&text, snapshot, call);
		break;
	case CAUSE_WAKEUP:
		text = long_text("It waited %s to run after its wake-up", total.text);
		add_holder(&text, snapshot, call);
		break;
	case CAUSE_FAULT:
		text = long_text("It spent %s in ", total.text);
		add_faults(&text, call);
		break;
	case CAUSE_IRQ:
		text = long_text("It was interrupted %s%s%s", time_in_cause(call).text,
				 call->detail ? " by " : "", call->detail ?: "");
		break;
	case CAUSE_GAP:
		if (call_wait(call) == WAIT_FOR_CORE) {
			text = long_text("Its thread waited %s for a core",
					 text_time(call->episode_ns).text);
			add_holder(&text, snapshot, call);
			break;
		}
		if (call->chain.count && call->chain.items->state == LINK_RUNNING)
			return long_text("Its thread %s between calls.",
					 link_deed(snapshot, call, 0).text);
		if (!call->detail && !call->woken_by && !call->has_culprit)
			return long_text(
				"No long wait was seen: its thread was busy between calls, "
				"or kept from running.");
		text = long_text("Its thread waited %s", call->episode_ns
								 ? text_time(call->episode_ns).text
								 : "between calls");
		add_wait(&text, snapshot, call);
		break;
	default:
		text = long_text("It computed for %s", total.text);
		add_costliest_child(&text, snapshot, call);
		if (call->hot_spots.count)
			add_hot_spot(&text, snapshot_node(snapshot, call->node), call);
		else
			long_text_add(&text, "%s",
				      caller_text(", and was seen in ", call->stack).text);
	}
	long_text_add(&text, ".");
	return text;
}

struct long_text call_breakdown(const struct call *call)
{
	struct long_text text = long_text("%s %s", cause_names[call->cause],
					  text_time(call->breakdown[call->cause]).text);

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (cause != call->cause && call->breakdown[cause])
			long_text_add(&text, ", %s %s", cause_names[cause],
				      text_time(call->breakdown[cause]).text);
	return text;
}

const struct mark *call_mark(const struct cbt_snapshot *snapshot, const struct call *call)
{
	const struct mark *marks = snapshot->marks.items;
	size_t low = 0, high = snapshot->marks.count;
	uint64_t after_start;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (marks[middle].at_ns < call->start_ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == snapshot->marks.count)
		return NULL;
	after_start = (uint64_t)marks[low].at_ns - (uint64_t)call->start_ns;
	return after_start <= call->duration_ns + MARK_LAG_NS ? &marks[low] : NULL;
}

uint64_t open_call_deadline(const struct cbt_snapshot *snapshot, const struct open_call *call)
{
	return node_longest_deadline(snapshot_node(snapshot, call->node));
}

bool open_call_is_stuck(const struct cbt_snapshot *snapshot, const struct open_call *call)
{
	return call->age_ns > (open_call_deadline(snapshot, call) ?: STUCK_WITHOUT_DEADLINE_NS);
}

struct long_text open_call_sentence(const struct cbt_snapshot *snapshot,
				    const struct open_call *call)
{
	return long_text("%.300s has been in flight for %s on thread %d%s%s%s.",
			 node_text(snapshot, snapshot_node(snapshot, call->node)).text,
			 text_time(call->age_ns).text, call->tid,
			 call->waiting_in ? ", waiting in " : "", call->waiting_in ?: "",
			 caller_text(", under ", call->stack).text);
}
