#include "diagnose/interrupts.h"

static const char *advice_on(enum interrupt_kind kind)
{
	switch (kind) {
	case INTERRUPT_SOFT:
		return "Move the device that causes this work to another core "
		       "(/proc/irq/N/smp_affinity), or boot with threadirqs.";
	case INTERRUPT_FROM_CORE:
		return "Another core asks for this work, mostly as it unmaps memory or changes "
		       "code: "
		       "find what does that so often.";
	case INTERRUPT_THREAD:
		return "Give the callback's thread a higher priority than that handler's (chrt), "
		       "or move "
		       "the interrupt to another core (/proc/irq/N/smp_affinity).";
	default:
		return "Move that interrupt to another core (/proc/irq/N/smp_affinity), or boot "
		       "with threadirqs.";
	}
}

/* With threadirqs or PREEMPT_RT a handler is a thread, which takes the core as any other does. */
static bool explain_handler_thread(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if ((call->cause != CAUSE_PREEMPTED && call->cause != CAUSE_WAKEUP &&
	     call_wait(call) != WAIT_FOR_CORE) ||
	    call_culprit(call) != CULPRIT_THREAD || !has_real_time_policy(stall->thread) ||
	    !has_real_time_policy(&call->culprit) ||
	    call->culprit.priority < stall->thread->priority ||
	    interrupt_kind(call->culprit.comm) != INTERRUPT_THREAD)
		return false;
	blame_thread(problem, &call->culprit, NULL);
	problem->advice = advice_on(INTERRUPT_THREAD);
	return problem_is(problem, stall, "irq",
			  "%s was kept off its core by the interrupt handler %s.", stall->name,
			  culprit_text(stall));
}

bool explain_interrupts(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (call->cause != CAUSE_IRQ)
		return explain_handler_thread(problem, stall);
	if (call_was_in_timer(call)) {
		problem->advice =
			"Look for programs with very frequent timers on that core, such as "
			"a profiler.";
		return problem_is(problem, stall, UNEXPLAINED,
				  "%s lost its time in the timer interrupt, which works for many.",
				  stall->name);
	}
	problem->blame.name = call->detail;
	problem->advice = advice_on(interrupt_kind(call->detail));
	evidence_number(problem, "irq_ns", call->breakdown[CAUSE_IRQ]);
	return problem_is(problem, stall, "irq", "%s was interrupted by %s.", stall->name,
			  call->detail ?: "a handler that was not seen");
}
