#include "diagnose/threads/hangs.h"

#include "diagnose/threads/activity.h"

enum gravity explain_hang(struct problem *problem, const struct inquiry *inquiry,
			  const struct thread_activity *thread)
{
	struct thread_info who = thread_of_activity(thread);
	const struct thread_info *holder;

	if (thread->stall_chain.count < 2)
		return GRAVITY_NONE;
	holder = &thread->stall_chain.items[1].thread;
	blame_thread(problem, holder, NULL);
	problem->kind = "lock";
	problem->count = 1;
	problem->summary = texts_format(inquiry->texts,
					"%.300s hangs on a mutex. The mutex at the end of that "
					"wait is held by %.100s (thread %d).",
					thread_text(inquiry->snapshot, &who).text,
					holder->comm ?: "a thread", holder->tid);
	problem->advice = "Look at that thread's stack in a debugger: it is in a deadlock, or "
			  "never unlocked the mutex.";
	evidence_number(problem, "hung_tid", thread->tid);
	return has_real_time_policy(&who) ? GRAVITY_PROBLEM : GRAVITY_RISK;
}
