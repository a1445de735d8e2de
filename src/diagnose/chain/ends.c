#include "diagnose/chain/ends.h"

#include "diagnose/chain/links.h"
#include "diagnose/families.h"
#include "diagnose/waits.h"

#include <string.h>

/* Asks the families about the link at INDEX. PROBLEM is left alone if they have no answer. */
static bool explain_link(struct problem *problem, const struct stall *stall, size_t index)
{
	const struct wait_link *link = &stall->call->chain.items[index];
	struct call call = link_as_call(stall->call, index);
	struct thread_info thread = link->thread;
	struct problem found = *problem;
	struct stall own = *stall;

	if (link->inherited_priority) {
		thread.policy = "SCHED_FIFO";
		thread.priority = link->inherited_priority;
	}
	own.call = &call;
	own.thread = &thread;
	own.name = texts_format(stall->texts, "%s, which %s waited for,", thread.comm ?: "A thread",
				stall->name);
	ask_families(&found, &own);
	if (!strcmp(found.kind, UNEXPLAINED))
		return false;
	*problem = found;
	return true;
}

/* The link that one of our own threads held up, or 0. */
static size_t find_tracer(const struct call *call, size_t end)
{
	for (size_t i = 1; i <= end && i + 1 < call->chain.count; i++)
		if (call->chain.items[i + 1].is_tracer && link_decides(call, i))
			return i;
	return 0;
}

static bool lost_to_scheduler(const struct call *call, size_t end)
{
	const struct wait_link *last = &call->chain.items[end];

	if (last->state != LINK_READY || !link_decides(call, end))
		return false;
	/* No priority would help a thread whose work is too long by itself. */
	if (link_waits_for_lock(call, end - 1) ? last->worked_ns > call->deadline_ns / 2
					       : last->ns[LINK_RUNNING] > call->deadline_ns)
		return false;
	/* Nor should a kernel worker, or a thread that forks, be given one. */
	return (!last->kernel_thread || has_real_time_policy(&last->thread)) &&
	       !waits_for_address_space(last[-1].kernel_stack);
}

static bool explain_lost_core(struct problem *problem, const struct stall *stall, size_t end)
{
	const struct wait_link *last = &stall->call->chain.items[end];
	struct call waiter = end > 1 ? link_as_call(stall->call, end - 1) : *stall->call;

	if (!explain_link(problem, stall, end))
		return false;
	if (strcmp(problem->kind, "no_realtime") != 0)
		return true;
	/* A thread that merely shares a lock with the stream should not become real-time. */
	blame_thread(problem, &last->thread, last->wake_stack);
	problem->advice = link_waits_for_lock(stall->call, end - 1)
				  ? advice_on_lock(&waiter)
				  : "If that thread does part of each cycle's work, let it have "
				    "SCHED_FIFO as "
				    "well; otherwise do not wait for it.";
	return true;
}

/* A real-time thread that is waited for, and not for a lock, does the stream's own work. */
static size_t last_of_stream(const struct call *call, size_t end)
{
	size_t last = 0;

	for (size_t i = 0; i < end && call->chain.items[i].detail && !link_waits_for_lock(call, i);
	     i++)
		if (has_real_time_policy(&call->chain.items[i + 1].thread) &&
		    !call->chain.items[i + 1].kernel_thread)
			last = i + 1;
	return last;
}

/* A server that wakes a client on its own core may lose that core to it, rather than sleep. */
static bool handed_core_over(const struct call *call, size_t index)
{
	const struct wait_link *holder = &call->chain.items[index + 1];

	return call->chain.items[index].state == LINK_READY && index + 1 < call->chain.count &&
	       holder->was_asked && has_real_time_policy(&holder->thread) && !holder->kernel_thread;
}

static bool explain_slow_worker(struct problem *problem, const struct stall *stall, size_t index)
{
	const struct wait_link *worker = &stall->call->chain.items[index];

	blame_thread(problem, &worker->thread, worker->stack);
	problem->advice = "Do less work in one cycle of that thread, or use a larger buffer.";
	return problem_is(problem, stall, "slow_code", "%s waited for %s, which %s.", stall->name,
			  thread_text(stall->snapshot, &worker->thread).text,
			  link_deed(stall->snapshot, stall->call, index).text);
}

bool explain_chain_end(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	size_t end = chain_end(call), held = find_tracer(call, end), worker;

	if (!end)
		return false;
	if (held && explain_link(problem, stall, held))
		return true;
	worker = last_of_stream(call, end);
	if (worker && handed_core_over(call, worker) && link_decides(call, worker + 1))
		return explain_slow_worker(problem, stall, worker + 1);
	if (lost_to_scheduler(call, end) && explain_lost_core(problem, stall, end))
		return true;
	if (!worker || !link_decides(call, worker))
		return false;
	if (call->chain.items[worker].state == LINK_RUNNING)
		return explain_slow_worker(problem, stall, worker);
	/* Any other sleep of its own is `waiting` too, and is told from the start of the chain. */
	return call->chain.items[worker].state == LINK_ASLEEP &&
	       (link_waits_for_lock(call, worker) || !call->chain.items[worker].detail) &&
	       explain_link(problem, stall, worker);
}
