#include "session/withdrawal.h"

#include "base/text.h"
#include "kernel/processes.h"
#include "kernel/sites.h"

void withdrawal_begin(struct uprobes *uprobes, struct target *target,
		      const struct trap_stall_record *stall)
{
	const struct services *services = uprobes->services;
	bool any = false;

	if (target->withdrawn != WITHDRAWN_NONE)
		return;
	for (size_t i = 0; i < uprobes->sites.count; i++) {
		const struct placed_site *site = &uprobes->sites.items[i];

		if (!site->unasked || !uprobes_attached(uprobes, target, i))
			continue;
		any = true;
		if (site->callback >= 0)
			services->plan->callbacks.items[site->callback].withdrawn = true;
	}
	if (!any)
		return;
	target->withdrawn = WITHDRAWN_ENTRIES;
	target->probes_changed = true;
	notify(services->notices, CBT_NOTICE_WARNING,
	       "a probe stalled thread %u of %s for %s, so cbtrace withdrew those that it had "
	       "chosen itself there: their callbacks are no longer counted. Name one with -c to "
	       "keep it, or use --passive",
	       stall->header.tid, target->process->comm, text_time(stall->ns).text);
}

static bool needs_exits(const struct services *services, const struct target *target)
{
	struct open_call_list calls = kernel_list_open_calls(services->kernel);
	bool needed = calls.missing;

	VEC_EACH(call, &calls)
		needed |= call->header.pid == (uint32_t)target->process->pid &&
			  services->plan->callbacks.items[call->callback].withdrawn;
	return needed;
}

void withdrawal_tick(struct uprobes *uprobes)
{
	const struct services *services = uprobes->services;

	EACH_LIVE_TARGET(target, uprobes->targets) {
		if (target->withdrawn != WITHDRAWN_ENTRIES || target->probes_changed ||
		    kernel_is_closing_links(services->kernel) || needs_exits(services, target))
			continue;
		target->withdrawn = WITHDRAWN_ALL;
		target->probes_changed = true;
	}
}
