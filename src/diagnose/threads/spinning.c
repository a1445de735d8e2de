#include "diagnose/threads/spinning.h"

#include "diagnose/threads/activity.h"

/* A worker raises its flag a moment before it goes back to sleep. */
#define SAME_MOMENT_NS 250000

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
	awaited = find_awaited(stall);
	/* Two threads that share out work end together too, so chance needs one that did none. */
	if (!call_spins(call) &&
	    !(awaited.stall && awaited.stall->cpu_ns < awaited.stall->duration_ns / 2))
		return false;
	if (awaited.thread)
		return explain_awaited(problem, stall, awaited);
	problem->advice = "Find the thread that it waits for, and give that one the same "
			  "priority and a core of its own.";
	return problem_is(problem, stall, "busy_wait",
			  "%s spun or yielded while it waited for another thread%s.", stall->name,
			  caller_text(", in ", call->stack).text);
}
