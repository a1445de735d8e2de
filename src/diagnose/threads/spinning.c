#include "diagnose/threads/spinning.h"

#include "diagnose/chain/links.h"
#include "diagnose/threads/activity.h"

/* A worker raises its flag a moment before it goes back to sleep. */
#define SAME_MOMENT_NS 250000
/* Fewer calls than this may have ended with a thread's jobs by chance. */
#define CALLS_TO_TELL 3
/* Far more than a trace keeps by default. The search among them is quadratic. */
#define MOST_CALLS 1000

#define ADVICE_ON_FLAG                                                                             \
	"Do not spin on a lock or flag in the callback: go on without the data, "                  \
	"or hand it over through a lock-free queue."

struct awaited {
	const struct thread_activity *thread;
	const struct thread_stall *stall; /* NULL if it is only the likeliest */
};

/* One that got its core only once the call was over was waiting for the call instead. */
static bool ends_with(const struct thread_stall *stall, const struct call *call)
{
	int64_t end = call->start_ns + (int64_t)call->duration_ns;

	return stall->waker == call->tid && stall->resumed_ns < end &&
	       stall->duration_ns > call->duration_ns / 2 &&
	       llabs(stall->start_ns + (int64_t)stall->duration_ns - end) < SAME_MOMENT_NS;
}

/* Of the threads that the call's own wakes: one that ended with it, or else the most starved. */
static struct awaited find_awaited(const struct stall *stall)
{
	const struct call *call = stall->call;
	struct awaited found = { 0 };

	VEC_EACH(thread, &stall->snapshot->activity) {
		VEC_EACH(own, &thread->stalls)
			if (ends_with(own, call))
				return (struct awaited){ thread, own };
		if (usual_waker(thread) == call->tid && thread->stall_count &&
		    (!found.thread || thread->ready_ns > found.thread->ready_ns))
			found.thread = thread;
	}
	return found;
}

static bool spans_start(const struct thread_stall *job, const struct call *call)
{
	return job->start_ns < call->start_ns &&
	       job->start_ns + (int64_t)job->duration_ns > call->start_ns;
}

/* The job was under way when the call began, and after it the call did only its USUAL work. */
static bool held_up(const struct thread_stall *job, const struct call *call, uint64_t usual)
{
	int64_t after = call->start_ns + (int64_t)call->duration_ns -
			(job->start_ns + (int64_t)job->duration_ns);

	return spans_start(job, call) && call->duration_ns > 3 * usual && after > -SAME_MOMENT_NS &&
	       after < (int64_t)usual * 3 / 2 + SAME_MOMENT_NS;
}

/* Of the calls that ran long and began during one of THREAD's jobs, most ended with it. */
static bool keeps_holding_up(const struct thread_activity *thread, const struct stall *stall,
			     uint64_t usual)
{
	const struct cbt_snapshot *snapshot = stall->snapshot;
	size_t met = 0, held = 0;

	for (size_t i = 0; i < snapshot->late_calls.count && i < MOST_CALLS; i++) {
		const struct call *call = &snapshot->late_calls.items[i];

		if (call->node != stall->call->node || call->cause != CAUSE_CPU)
			continue;
		VEC_EACH(job, &thread->stalls) {
			met += spans_start(job, call);
			held += held_up(job, call, usual);
		}
	}
	return held >= CALLS_TO_TELL && held * 3 >= met * 2;
}

/* A lock that never enters the kernel shows only in when the calls end. */
static const struct thread_activity *find_holder(const struct stall *stall)
{
	uint64_t usual = hist_percentile(&stall->node->oncpu, 50);

	VEC_EACH(thread, &stall->snapshot->activity)
		VEC_EACH(job, &thread->stalls)
			if (thread->tid != stall->call->tid && held_up(job, stall->call, usual) &&
			    keeps_holding_up(thread, stall, usual))
				return thread;
	return NULL;
}

static bool explain_holder(struct problem *problem, const struct stall *stall)
{
	const struct thread_activity *holder = find_holder(stall);
	struct thread_info who;

	if (!holder)
		return false;
	who = thread_of_activity(holder);
	blame_activity(problem, holder);
	problem->advice = ADVICE_ON_FLAG;
	return problem_is(problem, stall, "busy_wait",
			  "%s likely spun on a lock or flag of %s: its late calls ran until that "
			  "thread had finished a job.",
			  stall->name, thread_text(stall->snapshot, &who).text);
}

static bool explain_release(struct problem *problem, const struct stall *stall)
{
	const struct wait_link *holder = &stall->call->chain.items[1];

	blame_thread(problem, &holder->thread, holder->stack);
	problem->advice = ADVICE_ON_FLAG;
	return problem_is(problem, stall, "busy_wait",
			  "%s likely spun on a lock or flag of %s, which %s.", stall->name,
			  thread_text(stall->snapshot, &holder->thread).text,
			  link_deed(stall->snapshot, stall->call, 1).text);
}

static bool explain_awaited(struct problem *problem, const struct stall *stall,
			    struct awaited awaited)
{
	const struct thread_stall *own = awaited.stall;
	struct thread_info who = thread_of_activity(awaited.thread);
	bool lacked_core = own ? own->ready_ns > own->duration_ns / 2
			       : awaited.thread->ready_ns > awaited.thread->cpu_ns;

	if (lacked_core)
		blame_thread(problem, &who, NULL);
	else
		blame_activity(problem, awaited.thread);
	if (!lacked_core)
		problem->advice =
			"Give that thread less to do, or let the callback go on without it.";
	else if (has_real_time_policy(&who))
		problem->advice = "Give that thread a core of its own (taskset).";
	else
		problem->advice = "Give that thread the callback's policy and priority, and "
				  "another core than the callback's.";
	if (own)
		evidence_number(problem, "ready_ns", own->ready_ns);
	return problem_is(problem, stall, "busy_wait", "%s spun until %s was done%s.", stall->name,
			  thread_text(stall->snapshot, &who).text,
			  lacked_core ? ", and that thread had to wait for a core" : "");
}

bool explain_spinning(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	struct awaited awaited;

	if (call->cause != CAUSE_CPU)
		return false;
	if (explain_holder(problem, stall))
		return true;
	if (call_polled(call) && !call->chain.items[1].was_asked)
		return explain_release(problem, stall);
	awaited = find_awaited(stall);
	/* Two threads that share out work end together too, so chance needs one that did none. */
	if (!call_spins(call) &&
	    !(awaited.stall && awaited.stall->cpu_ns < awaited.stall->duration_ns / 2))
		return false;
	if (awaited.thread)
		return explain_awaited(problem, stall, awaited);
	problem->advice = "Let the callback go on without that thread. If it does part of each "
			  "cycle's work, give it the same priority and a core of its own.";
	return problem_is(problem, stall, "busy_wait",
			  "%s spun or yielded while it waited for another thread%s.", stall->name,
			  caller_text(", in ", call->stack).text);
}
