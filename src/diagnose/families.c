#include "diagnose/families.h"

#include "diagnose/busy_syscalls.h"
#include "diagnose/chain/ends.h"
#include "diagnose/chain/links.h"
#include "diagnose/computing.h"
#include "diagnose/incidents/demotion.h"
#include "diagnose/incidents/denormals.h"
#include "diagnose/incidents/machine.h"
#include "diagnose/incidents/signals.h"
#include "diagnose/incidents/throttling.h"
#include "diagnose/interrupts.h"
#include "diagnose/memory.h"
#include "diagnose/purpose.h"
#include "diagnose/scheduling.h"
#include "diagnose/threads/overload.h"
#include "diagnose/threads/spinning.h"
#include "diagnose/tracer.h"
#include "diagnose/unexplained.h"
#include "diagnose/waits.h"

bool explain_incident(struct problem *problem, const struct stall *stall)
{
	return explain_stop(problem, stall) || explain_machine(problem, stall) ||
	       explain_throttling(problem, stall);
}

/* The first to return true has filled in the problem. The last always does. */
static bool (*const families[])(struct problem *problem, const struct stall *stall) = {
	explain_incident,    explain_tracer,	    explain_suspension, explain_chain_end,
	explain_interrupts,  explain_scheduling,    explain_memory,	explain_spinning,
	explain_overload,    explain_busy_syscalls, explain_computing,	explain_waits,
	explain_unexplained,
};

void inquiry_open(struct inquiry *inquiry, const struct cbt_snapshot *snapshot, struct texts *texts)
{
	*inquiry = (struct inquiry){ .snapshot = snapshot, .texts = texts };
	plugin_samples_count(&inquiry->plugins, snapshot, texts);
	VEC_EACH(thread, &snapshot->threads) {
		const struct thread_info **slot =
			table_get(&inquiry->threads, &thread->tid, sizeof(int), sizeof(void *));

		if (slot)
			*slot = thread;
		texts->out_of_memory |= !slot;
	}
}

void inquiry_close(struct inquiry *inquiry)
{
	table_free(&inquiry->threads);
	table_free(&inquiry->plugins.counts);
}

struct stall stall_of(const struct inquiry *inquiry, const struct call *call)
{
	const struct cbt_snapshot *snapshot = inquiry->snapshot;
	const struct thread_info **thread = table_find(&inquiry->threads, &call->tid, sizeof(int));
	const struct node *node = snapshot_node(snapshot, call->node);

	return (struct stall){ snapshot,
			       call,
			       node,
			       thread ? *thread : NULL,
			       texts_format(inquiry->texts, "%.300s",
					    node_text(snapshot, node).text),
			       inquiry->texts };
}

static const char *longest_span(const struct call *call, enum span_kind kind)
{
	const struct span *longest = NULL;

	VEC_EACH(span, &call->spans)
		if (span->kind == kind && span->start_ns >= call->start_ns &&
		    (!longest || span->duration_ns > longest->duration_ns))
			longest = span;
	return longest ? longest->name : NULL;
}

/*
 * Blame what changed: a call that computed for its usual 6 ms and slept for 5 is late by the sleep,
 * though its recorded cause is the largest part. Only that part has a stack and a culprit.
 */
static struct call unusual_part(const struct cbt_snapshot *snapshot, const struct call *call)
{
	const struct node *node = snapshot_node(snapshot, call->node);
	uint64_t usual = hist_percentile(&node->oncpu, 50), computed = call->breakdown[CAUSE_CPU];
	uint64_t most = computed > usual ? computed - usual : 0;
	struct call changed = *call;

	/* No other delay is to blame while the usual work does not fit either. */
	if (call->cause != CAUSE_CPU && call->deadline_ns && usual > call->deadline_ns &&
	    computed > call->deadline_ns) {
		changed.cause = CAUSE_CPU;
		changed.stack = call->hot_spots.count ? call->hot_spots.items[0].stack : NULL;
		changed.detail = NULL;
		changed.has_culprit = false;
	}
	/* The trap around each fault costs about as much as its handler, and counts as computing.
	 */
	if (call->cause == CAUSE_CPU && call->breakdown[CAUSE_FAULT] > most / 3 &&
	    call->breakdown[CAUSE_FAULT] > call->deadline_ns / 10 && usual < call->deadline_ns) {
		changed.cause = CAUSE_FAULT;
		changed.stack = commonest_fault(snapshot, node);
		return changed;
	}
	if (call->cause != CAUSE_CPU || computed > call->deadline_ns ||
	    call->duration_ns <= call->deadline_ns)
		return changed;
	for (enum cause cause = 0; cause < CAUSE_GAP; cause++) {
		/* In a call that hardly fits anyway, any little delay would do. */
		if (cause == CAUSE_CPU || call->breakdown[cause] <= most ||
		    call->breakdown[cause] < call->deadline_ns / 10)
			continue;
		most = call->breakdown[cause];
		changed.cause = cause;
		changed.stack = NULL;
		changed.detail = cause == CAUSE_BLOCKED ? longest_span(call, SPAN_BLOCKED)
				 : cause == CAUSE_IRQ	? longest_span(call, SPAN_IRQ)
							: NULL;
	}
	return changed;
}

void ask_families(struct problem *problem, const struct stall *stall)
{
	for (size_t i = 0; i < ARRAY_LENGTH(families) && !families[i](problem, stall); i++)
		continue;
}

struct problem explain_call(const struct inquiry *inquiry, const struct call *call)
{
	struct call unusual = unusual_part(inquiry->snapshot, call);
	struct call changed = call_by_chain(&unusual);
	struct stall stall = stall_of(inquiry, &changed);
	struct thread_info then;
	struct problem problem = { 0 };

	if (stall.thread && call->policy) {
		then = *stall.thread;
		then.policy = call->policy;
		then.priority = call->priority;
		stall.thread = &then;
	}
	evidence_text(&problem, "callback", stall.name);
	evidence_number(&problem, "worst_ns", call->duration_ns);
	if (call->deadline_ns)
		evidence_number(&problem, "deadline_ns", call->deadline_ns);
	evidence_text(&problem, "detail", changed.detail);
	if (call_culprit(&changed) == CULPRIT_THREAD)
		evidence_text(&problem, "culprit", culprit_text(&stall));
	ask_families(&problem, &stall);
	suspect_denormals(&problem, &stall);
	blame_plugin(&problem, &stall, &inquiry->plugins);
	soften_policy_advice(&problem, &stall);
	tell_of_demotion(&problem, &stall, call->start_ns + (int64_t)call->duration_ns);
	return problem;
}
