#include "diagnose/interrupts.h"

bool explain_interrupts(struct problem *problem, const struct stall *stall)
{
	const struct call *call = stall->call;

	if (call->cause != CAUSE_IRQ)
		return false;
	if (call_was_in_timer(call)) {
		problem->advice = "Trace again with --audit none, which takes no samples; in a "
				  "virtual machine, look at the host.";
		return problem_is(problem, stall, UNEXPLAINED,
				  "%s lost its time in the timer interrupt, where cbtrace's own "
				  "samples and a hypervisor's work also fall.",
				  stall->name);
	}
	problem->blame.name = call->detail;
	problem->advice = "Move that interrupt to another core (/proc/irq/N/smp_affinity), or boot "
			  "with threadirqs.";
	return problem_is(problem, stall, "irq", "%s was interrupted by %s.", stall->name,
			  call->detail ?: "a handler that was not seen");
}
