#include "diagnose/chain/links.h"

#include "base/thread.h"

#include <fnmatch.h>

static const struct wait_link *next_link(const struct call *call, size_t index)
{
	return index + 1 < call->chain.count ? &call->chain.items[index + 1] : NULL;
}

static uint64_t link_time(const struct wait_link *link)
{
	return link->ns[LINK_RUNNING] + link->ns[LINK_READY] + link->ns[LINK_ASLEEP];
}

static bool is_idle_core(const struct wait_link *link)
{
	struct call held = { .has_culprit = true, .culprit = link->thread };

	return call_culprit(&held) == CULPRIT_IDLE_CORE;
}

static bool chain_fits(const struct call *call)
{
	const struct wait_link *own = call->chain.items;

	if (!call->chain.count || own->ns[own->state] < call->breakdown[call->cause] / 2)
		return false;
	if (call->cause == CAUSE_GAP)
		return true;
	if (call->cause == CAUSE_BLOCKED || call->cause == CAUSE_FAULT)
		return own->state == LINK_ASLEEP && (call->cause == CAUSE_BLOCKED || !own->detail ||
						     waits_for_address_space(own->kernel_stack));
	return own->state == LINK_READY &&
	       (call->cause == CAUSE_WAKEUP || call->cause == CAUSE_PREEMPTED);
}

static bool is_less_urgent(const struct thread_info *a, const struct thread_info *b)
{
	return thread_policy(a) != thread_policy(b) ? thread_policy(a) < thread_policy(b)
						    : a->priority < b->priority;
}

static void take_culprit(struct call *call)
{
	const struct wait_link *own = call->chain.items, *next = next_link(call, 0);
	const struct stack *stack = own->state == LINK_READY ? next->stack : next->wake_stack;

	if (stack || !call->has_culprit || call->culprit.tid != next->thread.tid)
		call->culprit_stack = stack;
	call->has_culprit = true;
	call->culprit = next->thread;
	call->culprit_is_tracer = next->is_tracer;
	call->woken_by = NULL;
	call->priority_inversion = call->cause == CAUSE_BLOCKED && !next->kernel_thread &&
				   !next->is_tracer && !call_waited_for_tracer(call) &&
				   is_less_urgent(&next->thread, &own->thread);
}

struct call call_by_chain(const struct call *call)
{
	const struct wait_link *own = call->chain.items, *next = next_link(call, 0);
	struct call copy = *call;

	if (call->cause == CAUSE_CPU && call_polled(call))
		return copy;
	if (!chain_fits(call)) {
		copy.chain.count = 0;
		return copy;
	}
	/* If another core was free all along, the one that took ours is still to blame. */
	if (next && !(is_idle_core(next) && call->has_culprit))
		take_culprit(&copy);
	if (own->state == LINK_RUNNING) {
		copy.detail = copy.woken_by = NULL;
		copy.has_culprit = false;
		copy.stack = own->stack;
	} else if (own->state == LINK_READY && call->cause == CAUSE_GAP) {
		copy.detail = GAP_PREEMPTED;
	} else if (own->state == LINK_ASLEEP && call->cause != CAUSE_FAULT &&
		   (own->stack || !call->detail)) {
		copy.detail = own->detail;
		copy.stack = own->stack ?: call->stack;
	}
	if (!copy.episode_ns || own->timeouts)
		copy.episode_ns = own->ns[own->state];
	return copy;
}

struct call chain_as_call(const wait_chain *chain)
{
	return (struct call){ .node = NO_NODE, .chain = *chain };
}

struct call link_as_call(const struct call *call, size_t index)
{
	static const enum cause causes[LINK_STATES] = { CAUSE_CPU, CAUSE_PREEMPTED, CAUSE_BLOCKED };
	const struct wait_link *link = &call->chain.items[index];
	struct call own = {
		.node = call->node,
		.tid = link->thread.tid,
		.cpu = call->cpu,
		.policy = link->thread.policy,
		.priority = link->thread.priority,
		.start_ns = call->start_ns,
		.duration_ns = call->duration_ns,
		.deadline_ns = call->deadline_ns,
		/* Between two cycles, every thread is meant to sleep. */
		.cause = call->cause == CAUSE_GAP && link->state == LINK_ASLEEP
				 ? CAUSE_GAP
				 : causes[link->state],
		.detail = link->state == LINK_ASLEEP ? link->detail : NULL,
		.episode_start_ns = call->start_ns,
		.episode_ns = link->ns[link->state],
		.stack = link->stack,
		.woken_by = link->woken_by,
		.tracer_cause = TRACER_CAUSE_NONE,
		.chain = { .items = call->chain.items + index, .count = call->chain.count - index },
	};

	own.breakdown[own.cause] = own.episode_ns;
	if (!next_link(call, index))
		return own;
	take_culprit(&own);
	if (own.culprit_is_tracer) {
		own.tracer_cause = link->state == LINK_READY ? TRACER_CAUSE_CORE
				   : text_compare(own.culprit.comm, CATCHER_NAME)
					   ? TRACER_CAUSE_LOCK
					   : TRACER_CAUSE_HOLD;
		own.tracer_ns = link_time(link + 1);
	}
	return own;
}

static enum wait_kind link_wait(const struct call *call, size_t index)
{
	struct call own = index ? link_as_call(call, index) : *call;

	/* A fault on the way back from a syscall still has that syscall's name. */
	return waits_for_address_space(call->chain.items[index].kernel_stack) ? WAIT_LOCK
									      : call_wait(&own);
}

bool link_waits_for_lock(const struct call *call, size_t index)
{
	enum wait_kind wait = link_wait(call, index);

	return wait == WAIT_LOCK || wait == WAIT_INHERITING_LOCK;
}

static uint64_t whole_wait(const struct call *call)
{
	return call->chain.items->ns[call->chain.items->state];
}

size_t chain_end(const struct call *call)
{
	size_t end = 0;

	for (const struct wait_link *next; (next = next_link(call, end)); end++) {
		enum wait_kind wait = link_wait(call, end);

		/* What ends a sleep or a wait for the disk is only a messenger. */
		if (call->chain.items[end].state != LINK_ASLEEP || wait == WAIT_SLEEP ||
		    wait == WAIT_FILE)
			break;
		if (end && link_time(next) < whole_wait(call) / 2)
			break;
	}
	return end;
}

bool link_decides(const struct call *call, size_t index)
{
	const struct wait_link *link = &call->chain.items[index];

	return link->ns[link->state] > whole_wait(call) / 2;
}

const char *kernel_function(const struct stack *stack)
{
	/* Where a thread gives way, and where a sample falls that had to wait for interrupts. */
	static const char plumbing[] =
		"@(*schedule*|*cond_resched*|_raw_*|*_irqrestore|srso_*|"
		"irqentry_exit*|*exit_to_user_mode*|asm_sysvec_*|"
		"asm_common_interrupt|do_notify_resume|el0_interrupt|*el0*_irq*)";

	for (size_t i = 0; stack && i < stack->count; i++)
		if (stack->frames[i].function &&
		    fnmatch(plumbing, stack->frames[i].function, FNM_EXTMATCH))
			return stack->frames[i].function;
	return NULL;
}

static struct long_text running_deed(const struct wait_link *link)
{
	struct long_text text = long_text("ran for %s", text_time(link->ns[LINK_RUNNING]).text);
	const char *function = kernel_function(link->kernel_stack);

	if (!link->kernel_thread && (link->samples ? 2 * link->kernel_samples <= link->samples
						   : !link->detail && !function)) {
		long_text_add(&text, "%s",
			      link->stack ? caller_text(" in ", link->stack).text
					  : caller_text(", ending in ", link->wake_stack).text);
		return text;
	}
	long_text_add(&text, " in the kernel");
	if (function || link->detail)
		long_text_add(&text, " (%.300s%s%.300s)", function ?: "",
			      function && link->detail ? ", for " : "", link->detail ?: "");
	long_text_add(&text, "%s", caller_text(", under ", link->stack).text);
	return text;
}

static struct long_text sleeping_deed(const struct wait_link *link)
{
	struct long_text text = long_text("slept %s", text_time(link->ns[LINK_ASLEEP]).text);
	const char *function = kernel_function(link->kernel_stack);

	if (waits_for_address_space(link->kernel_stack))
		long_text_add(&text, " for the address space's lock");
	else if (link->detail)
		long_text_add(&text, " in %.300s", link->detail);
	else if (function)
		long_text_add(&text, " in the kernel (%.300s)", function);
	if (link->timeouts)
		long_text_add(&text, " in %" PRIu64 " slices", link->timeouts + 1);
	long_text_add(&text, "%s", caller_text(", under ", link->stack).text);
	return text;
}

struct long_text link_deed(const struct cbt_snapshot *snapshot, const struct call *call,
			   size_t index)
{
	const struct wait_link *link = &call->chain.items[index], *next = next_link(call, index);
	struct long_text text;

	if (link->state != LINK_READY)
		return link->state == LINK_ASLEEP ? sleeping_deed(link) : running_deed(link);
	text = long_text("waited %s for a core", text_time(link->ns[LINK_READY]).text);
	if (next && !is_idle_core(next))
		long_text_add(&text, " behind %.300s", thread_text(snapshot, &next->thread).text);
	return text;
}

struct long_text link_sentence(const struct cbt_snapshot *snapshot, const struct call *call,
			       size_t index)
{
	const struct wait_link *link = &call->chain.items[index], *next = next_link(call, index);
	struct long_text text;

	if (is_idle_core(link))
		return long_text("the core was idle for %s.",
				 text_time(link->ns[link->state]).text);
	text = long_text("%.300s", thread_text(snapshot, &link->thread).text);
	if (link->inherited_priority)
		long_text_add(&text, ", at the inherited priority %d,", link->inherited_priority);
	long_text_add(&text, " %s", link_deed(snapshot, call, index).text);
	if (next && next->was_inferred)
		long_text_add(&text, ", and went on just as %.300s was done",
			      next->thread.comm ?: "a thread");
	else if (link->state == LINK_ASLEEP && next)
		long_text_add(&text, ", until %.300s woke it", next->thread.comm ?: "a thread");
	else if (link->woken_by)
		long_text_add(&text, ", until an interrupt (%.300s) woke it", link->woken_by);
	for (enum link_state state = 0; state < LINK_STATES; state++)
		if (state != link->state && link->ns[state] > link->ns[link->state] / 4)
			long_text_add(&text, "; it was %s for %s", link_state_names[state],
				      text_time(link->ns[state]).text);
	long_text_add(&text, ".");
	return text;
}
