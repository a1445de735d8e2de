#include "diagnose/threads/overload.h"

#include "base/clock.h"
#include "diagnose/computing.h"
#include "diagnose/incidents/throttling.h"
#include "diagnose/purpose.h"
#include "diagnose/threads/activity.h"

/* Fewer calls, or less time, show no lasting state. */
#define CALLS_FOR_OVERLOAD 10
#define LASTING_NS (SECOND / 2)
/* A thread that goes back to its wait this often has little to do, once it gets a core. */
#define ROUNDS_A_SECOND 5

#define ADVICE_ON_WORK "Give it less to do, or spread the work over more threads."
#define ADVICE_ON_WAIT "Move the wait to another thread, or overlap it with the work."

/* With several calls in a period, only some of them are late although the thread never rests. */
static bool is_always_behind(const struct node *node)
{
	return node->duration.count >= CALLS_FOR_OVERLOAD &&
	       (node->late > node->duration.count / 2 ||
		(node->late >= CALLS_FOR_OVERLOAD &&
		 node->interval.count > node->duration.count / 2 &&
		 ratio(node->duration.sum, node->interval.sum) > 0.9));
}

bool explain_overload(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	const struct node *node = stall->node;
	bool computes = call->cause == CAUSE_CPU;
	/* If another thread ended the wait, that one is the better answer. */
	bool waits_by_itself = call->cause == CAUSE_BLOCKED && call_culprit(call) == CULPRIT_NONE &&
			       call_wait(call) != WAIT_NO_SYSCALL;

	if (!is_always_behind(node) || (!computes && !waits_by_itself))
		return false;
	blame_slow_callback(problem, stall, true);
	problem->advice = computes ? ADVICE_ON_WORK : ADVICE_ON_WAIT;
	evidence_number(problem, "calls", node->duration.count);
	evidence_number(problem, "median_ns", hist_percentile(&node->duration, 50));
	return problem_is(
		problem, stall, "overload", "%s cannot keep up: %s of its calls were late, %s%s.",
		stall->name, share(node->late, node->duration.count).text,
		computes ? "computing" : "waiting", caller_text(" in ", call->stack).text);
}

static double round_rate(const struct thread_activity *thread)
{
	return ratio(thread->rounds, thread->observed_ns) * SECOND;
}

static bool lasts(const struct thread_activity *thread, uint64_t ns)
{
	return ns >= LASTING_NS && ns >= thread->run_ns / 2;
}

static bool is_starved(const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);

	return thread_policy(&who) == POLICY_ORDINARY && lasts(thread, thread->ready_ns) &&
	       thread->ready_ns > 2 * thread->cpu_ns &&
	       (round_rate(thread) >= ROUNDS_A_SECOND ||
		(lasts(thread, thread->saturated_ns) && thread->cpu_ns < thread->ready_ns / 20));
}

static void tell_starvation(struct problem *problem, const struct inquiry *inquiry,
			    const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);

	blame_thread(problem, &who, NULL);
	problem->kind = "no_realtime";
	problem->summary = texts_format(
		inquiry->texts,
		"%s is starved of CPU: it waited for a core %s of the time, and ran %s.",
		thread_text(inquiry->snapshot, &who).text,
		share(thread->ready_ns, thread->observed_ns).text,
		share(thread->cpu_ns, thread->observed_ns).text);
	problem->advice = "Let it have SCHED_FIFO (ulimit -r, or rtkit), or keep busy programs off "
			  "its core.";
	evidence_text(problem, "policy", thread->policy);
}

static const struct thread_activity *producer_of(const struct inquiry *inquiry,
						 const struct thread_activity *thread)
{
	VEC_EACH(other, &inquiry->snapshot->activity)
		if (other->tid == thread->producer && other->run_ns == thread->run_ns)
			return other;
	return NULL;
}

static void tell_backlog(struct problem *problem, const struct inquiry *inquiry,
			 const struct thread_activity *thread)
{
	const struct thread_activity *producer = producer_of(inquiry, thread);
	struct thread_info who = thread_of_activity(thread);
	double asleep = (double)thread->observed_ns - (double)(thread->cpu_ns + thread->ready_ns);
	struct long_text text = long_text(
		"%.100s %s: it never waits for input, and does %s rounds a second", thread->comm,
		thread->backlogged ? "cannot keep up"
				   : "cannot keep up, unless it takes several items in a round",
		figure(round_rate(thread)).text);

	if (producer && keeps_rhythm(producer))
		long_text_add(&text, " where %.100s does %s", producer->comm,
			      figure(round_rate(producer)).text);
	blame_thread(problem, &who, thread->wait_stack);
	problem->kind = "overload";
	problem->summary = texts_format(inquiry->texts, "%s. It sleeps %s of the time in %.100s%s.",
					text.text, share(asleep, thread->observed_ns).text,
					thread->main_wait ?: "its work",
					caller_text(", under ", thread->wait_stack).text);
	problem->advice = ADVICE_ON_WAIT;
	evidence_number(problem, "rounds_per_second", (uint64_t)(round_rate(thread) + 0.5));
	if (producer && keeps_rhythm(producer))
		evidence_number(problem, "producer_rounds_per_second",
				(uint64_t)(round_rate(producer) + 0.5));
}

static void tell_saturation(struct problem *problem, const struct inquiry *inquiry,
			    const struct thread_activity *thread)
{
	const char *samples = samples_text(inquiry->texts, &thread->samples);
	struct long_text text =
		long_text("%.100s (thread %d) is saturated: it ran %s of the time", thread->comm,
			  thread->tid, share(thread->cpu_ns, thread->observed_ns).text);

	if (thread->ready_ns > thread->observed_ns / 20)
		long_text_add(&text, " and waited for a core %s",
			      share(thread->ready_ns, thread->observed_ns).text);
	if (samples)
		long_text_add(&text, ". Its time goes %s", samples);
	blame_activity(problem, thread);
	problem->kind = "overload";
	problem->summary = texts_format(inquiry->texts, "%s.", text.text);
	problem->advice = thread->ready_ns > thread->cpu_ns
				  ? "Keep other busy threads off its core, or give it less to do."
				  : ADVICE_ON_WORK;
	evidence_text(problem, "samples", samples);
}

/* Under a quota, neither a policy nor a core of its own is what the thread lacks. */
static void blame_quota(struct problem *problem, const struct inquiry *inquiry,
			const struct thread_activity *thread)
{
	struct stall stall = { .snapshot = inquiry->snapshot,
			       .name = thread->comm ?: "A thread",
			       .texts = inquiry->texts };
	struct problem held = { .thread = thread };

	if (thread->ready_ns > thread->observed_ns / 4 &&
	    explain_held_process(&held, &stall, thread))
		*problem = held;
}

/* Such a stream is as slow as its waker, and looks on time against a period inferred from it. */
static bool paces_stream(const struct inquiry *inquiry, const struct thread_activity *thread)
{
	VEC_EACH(other, &inquiry->snapshot->activity) {
		const struct node *stream = stream_of_thread(inquiry, other->tid);

		if (usual_waker(other) == thread->tid && stream && !has_trusted_clock(stream))
			return true;
	}
	return false;
}

/* A user who names functions asks about those, and may well call them in a tight loop. */
static bool has_named_code(const struct cbt_snapshot *snapshot)
{
	CHILD_EACH(root, snapshot, NO_NODE)
		if (root->kind != NODE_CYCLE && root->kind != NODE_THREAD &&
		    root->kind != NODE_STAGE)
			return true;
	return false;
}

static bool has_stream(const struct cbt_snapshot *snapshot)
{
	CHILD_EACH(root, snapshot, NO_NODE)
		if (root->deadline_ns && root->duration.count)
			return true;
	return false;
}

/* Beside nothing but ordinary timers, a real-time thread is the one that makes the sound. */
static bool outranks_streams(const struct inquiry *inquiry, const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);

	VEC_EACH(other, &inquiry->snapshot->threads)
		if (other->pid == thread->pid && has_real_time_policy(other) &&
		    stream_of_thread(inquiry, other->tid))
			return false;
	return has_real_time_policy(&who);
}

static enum gravity gravity_of(const struct inquiry *inquiry, const struct thread_activity *thread)
{
	const struct node *own = stream_of_thread(inquiry, thread->tid);

	if (thread->backlogged)
		return GRAVITY_PROBLEM;
	if (thread->producer)
		return lasts(thread, thread->saturated_ns) ? GRAVITY_PROBLEM : GRAVITY_RISK;
	if (has_trusted_clock(own) || (own && own->late > own->duration.count / 2))
		return GRAVITY_NONE;
	if (paces_stream(inquiry, thread))
		return GRAVITY_PROBLEM;
	if (own)
		return own->kind == NODE_CYCLE ? GRAVITY_PROBLEM : GRAVITY_RISK;
	if (is_beside_stream(inquiry, thread) && is_starved(thread) &&
	    name_purpose(thread->comm) == PURPOSE_HELPER)
		return GRAVITY_NONE;
	if (is_beside_stream(inquiry, thread))
		return outranks_streams(inquiry, thread) ? GRAVITY_PROBLEM : GRAVITY_RISK;
	return has_stream(inquiry->snapshot) || has_named_code(inquiry->snapshot) ? GRAVITY_NONE
										  : GRAVITY_PROBLEM;
}

enum gravity explain_saturation(struct problem *problem, const struct inquiry *inquiry,
				const struct thread_activity *thread)
{
	enum gravity gravity;

	if (is_starved(thread))
		tell_starvation(problem, inquiry, thread);
	else if (lasts(thread, thread->saturated_ns))
		tell_saturation(problem, inquiry, thread);
	else if ((thread->backlogged || thread->producer) && lasts(thread, thread->observed_ns))
		tell_backlog(problem, inquiry, thread);
	else
		return GRAVITY_NONE;
	blame_quota(problem, inquiry, thread);
	evidence_number(problem, "observed_ns", thread->observed_ns);
	evidence_number(problem, "cpu_ns", thread->cpu_ns);
	evidence_number(problem, "ready_ns", thread->ready_ns);
	problem->count = 1;
	gravity = gravity_of(inquiry, thread);
	if (gravity == GRAVITY_RISK && !thread->producer &&
	    !stream_of_thread(inquiry, thread->tid)) {
		problem->summary =
			texts_format(inquiry->texts, "%s " ONLY_IF_IT_FEEDS, problem->summary);
		problem->advice = texts_format(inquiry->texts, "If it does: %s", problem->advice);
	}
	return gravity;
}
