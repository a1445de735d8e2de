#include "diagnose/risks.h"

#include "diagnose/incidents/demotion.h"
#include "diagnose/incidents/machine.h"
#include "diagnose/memory.h"
#include "diagnose/purpose.h"
#include "diagnose/scheduling.h"
#include "diagnose/stuck.h"
#include "diagnose/threads/handovers.h"
#include "model/totals.h"

#include <string.h>

/* A call that uses this much of its deadline leaves little headroom. */
#define TIGHT 0.8

/* Where the usual call is tight too, what the host or we added to this one is beside the point. */
static struct problem explain_tight_call(const struct inquiry *inquiry, const struct call *call,
					 struct problem otherwise)
{
	const struct node *node = snapshot_node(inquiry->snapshot, call->node);
	struct problem cause = explain_call(inquiry, call);
	bool from_outside = problem_is_the_machines(&cause) || !text_compare(cause.kind, "tracer");

	return from_outside && ratio(hist_percentile(&node->duration, 50), call->deadline_ns) >=
				       TIGHT
		       ? otherwise
		       : cause;
}

static void add_headroom(const struct inquiry *inquiry, const struct coverage *coverage,
			 problem_list *risks)
{
	double used = deadline_used(coverage->closest);
	struct problem risk = { .kind = UNEXPLAINED, .summary = "" };

	if (used < TIGHT || used > 1 || coverage->late)
		return;
	risk.advice = texts_format(
		inquiry->texts, "%s.",
		advice_on_work(purpose_of(inquiry->snapshot, coverage->tightest, NULL)));
	if (coverage->closest_details)
		risk = explain_tight_call(inquiry, coverage->closest_details, risk);
	risk.summary = texts_format(inquiry->texts, "%s%s%s",
				    headroom_sentence(inquiry->snapshot, coverage).text,
				    *risk.summary ? " " : "", risk.summary);
	problem_append(risks, &risk, inquiry->texts);
}

static bool is_blamed_for(const problem_list *problems, const struct problem *risk)
{
	VEC_EACH(problem, problems)
		if (!text_compare(problem->kind, risk->kind) &&
		    problem->blame.pid == risk->blame.pid &&
		    !text_compare(problem->blame.name, risk->blame.name))
			return true;
	return false;
}

/* One risk for all such threads: the remedy is the same. */
static void add_policy(const struct inquiry *inquiry, const problem_list *problems,
		       problem_list *risks)
{
	struct problem first = { 0 };
	uint64_t count = 0;

	VEC_EACH(thread, &inquiry->snapshot->threads) {
		const struct node *node = snapshot_node(inquiry->snapshot, thread->node);
		struct call call = { .node = thread->node, .tid = thread->tid };
		struct problem risk = { 0 };
		struct stall stall;

		if (!node || !node->deadline_ns || thread_policy(thread) != POLICY_ORDINARY)
			continue;
		if (!find_demotion(inquiry->snapshot, thread->tid, INT64_MAX) &&
		    !needs_real_time(inquiry->snapshot, thread))
			continue;
		stall = stall_of(inquiry, &call);
		stall.thread = thread;
		explain_no_realtime(&risk, &stall, "");
		tell_of_demotion(&risk, &stall, INT64_MAX);
		if (!is_blamed_for(problems, &risk) && !count++)
			first = risk;
	}
	if (!count)
		return;
	if (count > 1)
		first.summary = texts_format(inquiry->texts, "%s So %s %s.", first.summary,
					     count > 2 ? "do" : "does",
					     counted(count - 1, "other thread").text);
	evidence_number(&first, "threads", count);
	problem_append(risks, &first, inquiry->texts);
}

static const struct unsafe_work {
	const char *kind, *deed, *advice;
} unsafe_work[FINDING_KINDS] = {
	[FINDING_SYSCALL] = { "waiting", "makes syscalls, which may block",
			      "Move them to another thread, and pass their data through a ring "
			      "buffer." },
	[FINDING_FAULT] = { "page_faults", "takes page faults", ADVICE_ON_FAULTS },
	[FINDING_ALLOC] = { "lock", "uses the allocator, which may lock or fault",
			    "Allocate beforehand, or from a pool of its own." },
	[FINDING_LOCK] = { "lock", "takes locks",
			   "Use a try-lock, or hand data over through a lock-free queue." },
	[FINDING_LIBRARY] = { "lock", "calls a library function that may lock or wait",
			      "Leave that call to another thread." },
	[FINDING_FORBIDDEN] = { "waiting", "calls a forbidden function",
				"Leave that call to another thread." },
};

static const struct unsafe_work waking = {
	"waiting", "wakes another thread by a syscall",
	"That does not block, and is harmless unless it comes with a lock: --audit all shows those."
};

/* Whether a late call has waited in just that already. */
static bool has_hurt(const problem_list *problems, const struct call *wait)
{
	const struct stack_frame *caller = stack_caller(wait->stack);

	VEC_EACH(problem, problems) {
		const struct call *worst = problem->worst;
		const struct stack_frame *there = worst ? stack_caller(worst->stack) : NULL;

		if (caller && there && !text_compare(worst->detail, wait->detail) &&
		    !text_compare(there->function, caller->function))
			return true;
	}
	return false;
}

/* A risk that has been told, by its sentence: a callback may run under several roots. */
struct told {
	size_t index; /* among the risks, + 1 */
	uint64_t times, blocked;
};

static void tell_once(const struct inquiry *inquiry, struct table *sentences, struct problem *risk,
		      const struct total *total, problem_list *risks)
{
	struct told *told = table_get(sentences, &risk->summary, sizeof(char *), sizeof(*told));

	inquiry->texts->out_of_memory |= !told;
	if (inquiry->texts->out_of_memory)
		return;
	told->times += total->count;
	told->blocked += total->blocked;
	evidence_number(risk, "times", told->times);
	evidence_number(risk, "blocked", told->blocked);
	if (told->index) {
		struct problem *earlier = &risks->items[told->index - 1];

		if (earlier->blame.pid != risk->blame.pid)
			risk->blame.pid = 0;
		*earlier = *risk;
	} else {
		problem_append(risks, risk, inquiry->texts);
		told->index = risks->count;
	}
}

static void add_unsafe_work(const struct inquiry *inquiry, const struct total *total,
			    const problem_list *problems, struct table *sentences,
			    problem_list *risks)
{
	const struct finding *finding = total->commonest;
	const char *what = texts_format(inquiry->texts, "%s", finding_text(finding).text);
	struct call call = { .node = finding->node, .detail = what, .stack = finding->stack };
	enum wait_kind wait = call_wait(&call);
	bool locks = wait == WAIT_LOCK || wait == WAIT_INHERITING_LOCK;
	const struct unsafe_work *work = &unsafe_work[locks ? FINDING_LOCK : finding->kind];
	struct stall stall = stall_of(inquiry, &call);
	struct problem risk = { .advice = work->advice };

	if (has_hurt(problems, &call))
		return;
	if (work == &unsafe_work[FINDING_SYSCALL] && !strncmp(what, "futex(WAKE", 10)) {
		work = &waking;
		risk.advice = work->advice;
	}
	blame_callback(&risk, &stall, stall.node);
	risk.kind = work->kind;
	if (finding->kind == FINDING_FAULT && is_blamed_for(problems, &risk))
		return;
	evidence_text(&risk, finding_kind_names[finding->kind], what);
	problem_is(&risk, &stall, work->kind, "%s %s: %s%s.", stall.name, work->deed, what,
		   caller_text(", from ", finding->stack).text);
	tell_once(inquiry, sentences, &risk, total, risks);
}

/* A video frame or a helper may allocate and make syscalls, until that makes it late. */
static bool must_not_block(const struct cbt_snapshot *snapshot, int id)
{
	const struct node *node = snapshot_node(snapshot, id);

	if (purpose_of(snapshot, node, NULL) >= PURPOSE_VIDEO)
		return false;
	while (node && !node->deadline_ns)
		node = snapshot_node(snapshot, node->parent);
	return node;
}

/* A loop that polls a timer or an event has to read it, which is part of its wait. */
static bool acknowledges_wake_up(const struct cbt_snapshot *snapshot, const struct total *total)
{
	const struct finding *finding = total->commonest;
	const struct node *node = snapshot_node(snapshot, finding->node);

	return node->kind == NODE_CYCLE && !total->blocked &&
	       !text_compare(finding->name, "read") &&
	       (!text_compare(finding->detail, "timerfd") ||
		!text_compare(finding->detail, "eventfd"));
}

/* The costliest finding of each kind under each root. */
static void add_findings(const struct inquiry *inquiry, const problem_list *problems,
			 problem_list *risks)
{
	struct totals totals = { 0 };
	struct table sentences = { 0 };
	unsigned kinds = 0;
	int root = NO_NODE;

	inquiry->texts->out_of_memory |= !totals_build(&totals, inquiry->snapshot, true);
	VEC_EACH(total, &totals) {
		const struct finding *finding = total->commonest;

		if (total->root != root)
			kinds = 0;
		root = total->root;
		if (finding->scope != SCOPE_CALLBACK || kinds & 1U << finding->kind ||
		    !must_not_block(inquiry->snapshot, finding->node) ||
		    is_handover(inquiry->snapshot, total) ||
		    acknowledges_wake_up(inquiry->snapshot, total))
			continue;
		kinds |= 1U << finding->kind;
		add_unsafe_work(inquiry, total, problems, &sentences, risks);
	}
	table_free(&sentences);
	VEC_FREE(&totals);
}

void find_risks(const struct inquiry *inquiry, const struct coverage *coverage,
		const problem_list *problems, problem_list *risks)
{
	find_stuck_calls(inquiry, false, risks);
	add_headroom(inquiry, coverage, risks);
	add_policy(inquiry, problems, risks);
	add_findings(inquiry, problems, risks);
}
