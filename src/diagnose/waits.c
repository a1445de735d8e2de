#include "diagnose/waits.h"

#include "diagnose/chain/links.h"

const char *advice_on_lock(const struct call *call)
{
	enum action action = stack_action(call->stack);

	if (call_wait(call) == WAIT_INHERITING_LOCK)
		return "The lock inherits priority already: hold it for less time and wait for "
		       "nothing under it, or hand data over without a lock.";
	if (call_waits_for_file_lock(call))
		return "Do not lock files in the callback: leave that to another thread.";
	if (takes_interpreter_lock(call->stack))
		return "The lock is Python's GIL: move the other thread's work to another process, "
		       "or run no Python in the callback.";
	if (action == ACTION_LIBC_LOCK)
		return "The lock is the C library's own, as in malloc or stdio: do not make that "
		       "call in the callback.";
	if (call->priority_inversion && (action == ACTION_MUTEX || action == ACTION_UNKNOWN) &&
	    !call_retries_lock(call))
		return "Do not wait for a thread of lower priority: hand data over without a lock, "
		       "or use a priority-inheriting one.";
	return "Do not wait for another thread in the callback: use a try-lock or a lock-free "
	       "queue.";
}

/* ", which ran for 9 ms in f", of the link at BLAMED and, if it is another, of the chain's end. */
static struct long_text deeds_text(const struct stall *stall, size_t blamed)
{
	const struct call *call = stall->call;
	size_t end = chain_end(call);
	struct long_text text = long_text("%s", "");

	if (!end)
		return text;
	if (blamed != end)
		long_text_add(&text, ", which waited for %.300s",
			      thread_text(stall->snapshot, &call->chain.items[end].thread).text);
	long_text_add(&text, ", which %s", link_deed(stall->snapshot, call, end).text);
	return text;
}

/* Blames the link at INDEX, or the culprit of a call with no chain, and returns its name. */
static const char *blame_link(struct problem *problem, const struct stall *stall, size_t index,
			      bool for_lock)
{
	const struct call *call = stall->call;
	const struct wait_link *link = index ? &call->chain.items[index] : NULL;
	const struct thread_info *thread = link ? &link->thread : &call->culprit;
	const struct stack *stack = link && index > 1 ? link->wake_stack : call->culprit_stack;

	/* The function that releases a lock is the one that held it. */
	if (link && link->stack && (!stack || (!for_lock && link->state == LINK_RUNNING)))
		stack = link->stack;
	blame_thread(problem, thread, stack);
	return texts_format(stall->texts, "%s", thread_text(stall->snapshot, thread).text);
}

static bool explain_lock(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	size_t holder = chain_end(call);
	const char *name;

	problem->advice = advice_on_lock(call);
	if (call_culprit(call) != CULPRIT_THREAD)
		return problem_is(problem, stall, "lock",
				  "%s waited for a lock whose holder was not seen.", stall->name);
	while (holder > 1 && !link_waits_for_lock(call, holder - 1))
		holder--;
	name = blame_link(problem, stall, holder, true);
	if (holder == 1 && call_polled(call)) {
		problem->advice =
			"Do not retry in the callback: go on without the data, or hand it "
			"over through a lock-free queue.";
		return problem_is(problem, stall, "lock",
				  "%s slept and tried again, likely for a lock or flag of %s%s.",
				  stall->name, name, deeds_text(stall, holder).text);
	}
	if (holder > 1)
		return problem_is(
			problem, stall, "lock",
			"%s waited for a lock, behind %s, which waited for one held by %s%s.",
			stall->name, culprit_text(stall), name, deeds_text(stall, holder).text);
	return problem_is(problem, stall, "lock", "%s waited for a lock held by %s%s.", stall->name,
			  name, deeds_text(stall, holder).text);
}

static const char *advice_on_wait(const struct call *call, enum wait_kind wait)
{
	if (call->cause == CAUSE_GAP)
		return chain_end(call)
			       ? "The delay came between calls: keep slow work and blocking "
				 "calls out of the threads that wake this one."
			       : "The delay came between calls: look at what wakes the "
				 "thread, and at what else it does (--whole-thread).";
	if (wait == WAIT_SLEEP)
		return "Do not sleep in the callback: return, and go on in the next call.";
	if (wait == WAIT_FOR_THREAD)
		return "Do not wait for another thread in the callback: let it work ahead, into a "
		       "lock-free queue.";
	if (wait == WAIT_FOR_ROOM)
		return "Do not write or log from the callback: leave the data in a ring buffer for "
		       "another thread, and drop it when that is full.";
	return "Move the blocking call to another thread, and pass its data through a ring buffer.";
}

/* Between calls a thread is meant to wait, and a server may only have passed a late cycle on. */
static bool gap_has_a_cause(const struct stall *stall)
{
	const struct call *call = stall->call;
	size_t end = chain_end(call);
	const struct thread_info *other = end ? &call->chain.items[end].thread : &call->culprit;
	struct call last;

	if (other->pid == (stall->thread ? stall->thread->pid : stall->snapshot->pid))
		return true;
	if (!end || !link_decides(call, end))
		return false;
	last = link_as_call(call, end);
	return last.cause == CAUSE_CPU || call_wait(&last) == WAIT_FILE;
}

bool explain_waits(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	enum wait_kind wait = call_wait(call);
	bool is_gap = call->cause == CAUSE_GAP;
	/* What ends a sleep or a wait for the disk is a messenger, often a kernel thread. */
	bool has_other_side =
		call_culprit(call) == CULPRIT_THREAD && wait != WAIT_SLEEP && wait != WAIT_FILE;
	const char *full = wait == WAIT_FOR_ROOM ? ", which was full," : "", *name;
	size_t end = chain_end(call);

	if ((call->cause != CAUSE_BLOCKED && !is_gap) || wait == WAIT_NO_SYSCALL ||
	    wait == WAIT_FOR_CORE)
		return false;
	if (wait == WAIT_LOCK || wait == WAIT_INHERITING_LOCK)
		return explain_lock(problem, stall);
	if (is_gap && wait != WAIT_FILE && (!has_other_side || !gap_has_a_cause(stall)))
		return false;
	problem->advice = advice_on_wait(call, wait);
	if (!has_other_side) {
		blame_own_code(problem, stall, call->detail);
		return problem_is(problem, stall, "waiting", "%s waited in %s%s.", stall->name,
				  call->detail, caller_text(", under ", call->stack).text);
	}
	name = blame_link(problem, stall, end, end > 1 && link_waits_for_lock(call, end - 1));
	return problem_is(problem, stall, "waiting", "%s waited in %s%s for %s%s%s%s.", stall->name,
			  call->detail, full, end > 1 ? culprit_text(stall) : "",
			  end > 1 ? ", and in the end for " : "", name,
			  deeds_text(stall, end).text);
}
