#include "diagnose/waits.h"

static const char *advice_on_lock(const struct call *call, enum wait_kind wait)
{
	if (wait == WAIT_INHERITING_LOCK)
		return "The lock inherits priority already: hold it for less time and wait for "
		       "nothing under it, or hand data over without a lock.";
	if (call->priority_inversion && stack_action(call->stack) != ACTION_RWLOCK)
		return "Do not wait for a thread of lower priority: hand data over without a lock, "
		       "or use a priority-inheriting one.";
	return "Do not wait for another thread in the callback: use a try-lock or a lock-free "
	       "queue.";
}

static bool explain_lock(struct problem *problem, const struct stall *stall, enum wait_kind wait)
{
	const struct call *call = stall->call;

	problem->advice = advice_on_lock(call, wait);
	if (call_culprit(call) != CULPRIT_THREAD)
		return problem_is(problem, stall, "lock",
				  "%s waited for a lock whose holder was not seen.", stall->name);
	blame_thread(problem, &call->culprit, call->culprit_stack);
	return problem_is(problem, stall, "lock", "%s waited for a lock held by %s.", stall->name,
			  culprit_text(stall));
}

static const char *advice_on_wait(const struct call *call, enum wait_kind wait)
{
	if (call->cause == CAUSE_GAP)
		return "The delay came between calls: look at what wakes the thread, and at what "
		       "else it does (--whole-thread).";
	if (wait == WAIT_SLEEP)
		return "Do not sleep in the callback: return, and go on in the next call.";
	if (wait == WAIT_FOR_THREAD)
		return "Do not wait for another thread in the callback: let it work ahead, into a "
		       "lock-free queue, or give it the same priority.";
	return "Move the blocking call to another thread, and pass its data through a ring buffer.";
}

static bool is_from_another_process(const struct stall *stall)
{
	return stall->call->culprit.pid !=
	       (stall->thread ? stall->thread->pid : stall->snapshot->pid);
}

bool explain_waits(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	enum wait_kind wait = call_wait(call);
	bool is_gap = call->cause == CAUSE_GAP;
	/* What ends a sleep or a wait for the disk is a messenger, often a kernel thread. */
	bool has_other_side =
		call_culprit(call) == CULPRIT_THREAD && wait != WAIT_SLEEP && wait != WAIT_FILE;

	if ((call->cause != CAUSE_BLOCKED && !is_gap) || wait == WAIT_NO_SYSCALL)
		return false;
	if (wait == WAIT_LOCK || wait == WAIT_INHERITING_LOCK)
		return explain_lock(problem, stall, wait);
	/* Between calls a thread is meant to wait, and a server only passes a late cycle on. */
	if (is_gap && wait != WAIT_FILE && (!has_other_side || is_from_another_process(stall)))
		return false;
	problem->advice = advice_on_wait(call, wait);
	if (has_other_side) {
		blame_thread(problem, &call->culprit, call->culprit_stack);
		return problem_is(problem, stall, "waiting", "%s waited in %s for %s.", stall->name,
				  call->detail, culprit_text(stall));
	}
	blame_own_code(problem, stall, call->detail);
	return problem_is(problem, stall, "waiting", "%s waited in %s%s.", stall->name,
			  call->detail, caller_text(", under ", call->stack).text);
}
