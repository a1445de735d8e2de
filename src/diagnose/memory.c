#include "diagnose/memory.h"

#include "diagnose/chain/links.h"

static bool waited_for_address_space(const struct call *call)
{
	if (call_culprit(call) != CULPRIT_THREAD)
		return false;
	if (call->chain.count && call->chain.items->kernel_stack)
		return waits_for_address_space(call->chain.items->kernel_stack);
	/* Without the kernel's stack, a fault shows as a sleep in no syscall. */
	return call->cause == CAUSE_BLOCKED && call_wait(call) == WAIT_NO_SYSCALL &&
	       stack_action(call->culprit_stack) == ACTION_REMAP;
}

static const char *place_of_wait(const struct call *call)
{
	if (call->tracer_cause == TRACER_CAUSE_TRAP)
		return "cbtrace's probe, as its own page faults would have,";
	return call->cause == CAUSE_FAULT || !call->detail ? "a page fault" : call->detail;
}

static bool explain_address_space(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;
	size_t holder = chain_end(call) ? 1 : 0;
	const struct wait_link *link;

	/* Waiters for this lock wake one another in turn. */
	while (holder && holder < chain_end(call) &&
	       waits_for_address_space(call->chain.items[holder].kernel_stack))
		holder++;
	link = holder ? &call->chain.items[holder] : NULL;
	blame_thread(problem, link ? &link->thread : &call->culprit,
		     holder > 1 ? link->wake_stack : call->culprit_stack);
	problem->advice = "Do not fork or map much memory while the stream runs: use "
			  "posix_spawn, and touch and lock memory beforehand (mlockall).";
	return problem_is(problem, stall, "page_faults",
			  "%s waited in %s while %s changed the address space%s%s.", stall->name,
			  place_of_wait(call),
			  thread_text(stall->snapshot, link ? &link->thread : &call->culprit).text,
			  link ? ": it " : "",
			  link ? link_deed(stall->snapshot, call, holder).text : "");
}

bool link_is_in_faults(const struct wait_link *link)
{
	if (link->detail || !stack_is_in_fault(link->kernel_stack))
		return false;
	return link->state == LINK_RUNNING ? 2 * link->kernel_samples > link->samples
					   : !waits_for_address_space(link->kernel_stack);
}

const struct stack *commonest_fault(const struct cbt_snapshot *snapshot, const struct node *node)
{
	const struct finding *commonest = NULL;

	VEC_EACH(finding, &snapshot->findings)
		if (finding->kind == FINDING_FAULT && finding->stack && finding->node == node->id &&
		    (!commonest || finding->count > commonest->count))
			commonest = finding;
	return commonest ? commonest->stack : NULL;
}

bool explain_memory(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (waited_for_address_space(call))
		return explain_address_space(problem, stall);
	if (call->cause != CAUSE_FAULT)
		return false;
	blame_callback(problem, stall, stall->node);
	problem->advice = call->major_faults ? ADVICE_ON_MAJOR_FAULTS : ADVICE_ON_FAULTS;
	evidence_number(problem, "minor_faults", call->minor_faults);
	evidence_number(problem, "major_faults", call->major_faults);
	return problem_is(problem, stall, "page_faults", "%s spent its time in page faults%s.",
			  stall->name, caller_text(", under ", call->stack).text);
}
