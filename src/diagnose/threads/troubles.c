#include "diagnose/threads/troubles.h"

#include "diagnose/pipelines/standing.h"
#include "diagnose/threads/activity.h"
#include "diagnose/threads/feeders.h"
#include "diagnose/threads/hangs.h"
#include "diagnose/threads/overload.h"
#include "diagnose/verdict.h"

#include <string.h>
#include <sys/param.h>

#define MOST_NAMED 4
/* Twice what a trace records. The search among them is quadratic. */
#define MOST_THREADS 1024

/* The threads of a pool, and of merged runs, go by their name. */
static struct problem *find_twin(const problem_list *list, const struct problem *problem)
{
	VEC_EACH(other, list)
		if (!strcmp(other->kind, problem->kind) &&
		    !text_compare(other->blame.comm, problem->blame.comm))
			return other;
	return NULL;
}

/* A thread that cannot keep up spoils the whole run, and a feeder only its stalls. */
static bool comes_before(const struct problem *problem, bool lasts, const struct problem *other)
{
	return !other->stuck &&
	       ((lasts && (other->worst || !other->thread)) ||
		(problem->count > other->count && other->worst && !other->dominates));
}

static void insert(const struct inquiry *inquiry, problem_list *list, const struct problem *problem,
		   bool lasts)
{
	size_t place = 0;

	while (place < list->count && !comes_before(problem, lasts, &list->items[place]))
		place++;
	problem_append(list, problem, inquiry->texts);
	if (inquiry->texts->out_of_memory)
		return;
	memmove(list->items + place + 1, list->items + place,
		(list->count - 1 - place) * sizeof(*problem));
	list->items[place] = *problem;
}

/* The period inferred from a saturated thread is its own pace, which any trifle makes it miss. */
static bool missed_own_pace(const struct inquiry *inquiry, const struct problem *problem,
			    const struct call *call)
{
	return !strcmp(problem->kind, "overload") && call->tid == problem->blame.tid &&
	       call->duration_ns < call->deadline_ns + call->deadline_ns / 4 &&
	       call->cause == CAUSE_CPU && !has_trusted_clock(stream_of_thread(inquiry, call->tid));
}

/* Whoever waits for a thread that cannot keep up shows the same trouble again. */
static bool absorbs(const struct inquiry *inquiry, struct problem *problem,
		    const struct problem *other)
{
	bool waits = other->blame.tid == problem->blame.tid && !strcmp(other->kind, "waiting");

	if (!other->worst || !(waits || missed_own_pace(inquiry, problem, other->worst)))
		return false;
	problem->late_calls += other->late_calls;
	problem->gaps += other->gaps;
	problem->count = MAX(problem->count, other->count);
	return true;
}

static void consider(const struct inquiry *inquiry, const struct thread_activity *thread,
		     struct verdict *verdict)
{
	struct problem problem = { .thread = thread };
	enum gravity gravity =
		(thread->hung ? explain_hang : explain_saturation)(&problem, inquiry, thread);
	bool lasts = gravity != GRAVITY_NONE;

	if (gravity != GRAVITY_PROBLEM) {
		struct problem stalls = { .thread = thread };
		enum gravity of_stalls = explain_feeder(&stalls, inquiry, thread);

		if (!lasts || of_stalls == GRAVITY_PROBLEM) {
			problem = stalls;
			gravity = of_stalls;
			lasts = false;
		}
	}
	if (gravity == GRAVITY_NONE || find_twin(&verdict->problems, &problem))
		return;
	if (gravity == GRAVITY_PROBLEM) {
		const struct problem *told = find_twin(&verdict->risks, &problem);

		VEC_KEEP(risk, &verdict->risks, risk != told);
		VEC_KEEP(other, &verdict->problems, !lasts || !absorbs(inquiry, &problem, other));
		insert(inquiry, &verdict->problems, &problem, lasts);
	} else if (!find_twin(&verdict->risks, &problem)) {
		problem.count = 0;
		insert(inquiry, &verdict->risks, &problem, true);
	}
	verdict->coverage.doubts_pace |= lasts && !has_trusted_clock(verdict->coverage.tightest);
	verdict->coverage.doubt = verdict->coverage.doubt
					  ?: texts_format(inquiry->texts, "%.100s %s", thread->comm,
							  thread->hung ? "hangs"
							  : lasts      ? "has no time to spare"
								       : "stalled");
}

static void name_left_out(const struct inquiry *inquiry, struct coverage *coverage)
{
	struct long_text names = long_text("%s", "");
	const char *sentence;
	size_t count = 0;

	VEC_EACH(thread, &inquiry->snapshot->activity)
		if (keeps_rhythm(thread) && !root_of_thread(inquiry, thread->tid) &&
		    !pipeline_speaks_for(inquiry->snapshot, thread) && count++ < MOST_NAMED)
			long_text_add(&names, "%s%.100s (thread %d, every %s)",
				      count > 1 ? ", " : "", thread->comm, thread->tid,
				      text_time(thread->period_ns).text);
	if (!count)
		return;
	if (count > MOST_NAMED)
		long_text_add(&names, " and %zu more", count - MOST_NAMED);
	coverage->left_out = texts_format(inquiry->texts, "%s", names.text);
	sentence =
		texts_format(inquiry->texts,
			     "These periodic threads were left out, and only watched for stalls: "
			     "%s. -c cycle:TID times one.",
			     names.text);
	inquiry->texts->out_of_memory |= !VEC_APPEND(&coverage->unchecked, &sentence, 1);
}

void find_thread_troubles(const struct inquiry *inquiry, struct verdict *verdict)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;

	for (size_t i = 0; i < snapshot->activity.count && i < MOST_THREADS; i++)
		if (!pipeline_speaks_for(snapshot, &snapshot->activity.items[i]))
			consider(inquiry, &snapshot->activity.items[i], verdict);
	name_left_out(inquiry, &verdict->coverage);
}
