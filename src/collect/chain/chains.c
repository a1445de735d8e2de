#include "collect/chain/chains.h"

#include "collect/builder.h"

#include <sched.h>
#include <string.h>
#include <sys/param.h>

#define MOST_KERNEL_NAMES 16384
/* A call that was off the CPU for less than this share of its time has no wait worth following. */
#define NOTABLE_WAIT 16

void chains_free(struct chains *chains)
{
	history_free(&chains->history);
	table_free(&chains->kernel_names);
}

static const char *kernel_name(struct chains *chains, uint64_t address)
{
	struct kernel_name_request request = { address, "" };
	char *name = table_find(&chains->kernel_names, &address, sizeof(address));
	size_t length;

	if (name || chains->kernel_names.count == MOST_KERNEL_NAMES ||
	    !chains->source->name_kernel_code(chains->context, &request))
		return name;
	/* An address would tell a capture's reader where this kernel lies. */
	length = strncmp(request.name, "0x", 2) != 0 ? strnlen(request.name, sizeof(request.name))
						     : 0;
	name = table_get(&chains->kernel_names, &address, sizeof(address), length + 1);
	return name ? memcpy(name, request.name, length) : NULL;
}

/* A stack that was taken at a tracepoint begins with our own program. */
static bool is_tracing_frame(const char *name)
{
	return strstr(name, "bpf_") || strstr(name, "__traceiter_");
}

static void name_kernel_stack(struct chains *chains, const struct sched_log *log, uint32_t serial,
			      const char **names)
{
	const struct kernel_stack *live = &log->kernel_stacks[serial % KERNEL_STACKS];
	struct kernel_stack stack = *live;
	size_t count = 0;

	if (!serial || __atomic_load_n(&live->serial, __ATOMIC_SEQ_CST) != serial)
		return;
	for (size_t i = 0; i < KERNEL_FRAMES && stack.frames[i]; i++) {
		/* A return address may be the first byte of the next function. */
		const char *name = kernel_name(chains, stack.frames[i] - (i > 0));

		if (name && *name && (count || !is_tracing_frame(name)))
			names[count++] = name;
	}
}

static bool was_seen_spinning(const struct call_record *record)
{
	size_t samples = 0, spinning = 0;

	for (const struct event *event = record->events; event < record->events + MAX_EVENTS;
	     event++)
		if (event->kind == EVENT_SAMPLE && event->start >= record->timing.start) {
			samples++;
			spinning += event->detail;
		}
	return spinning > samples / 2;
}

/* False if the call has no wait to follow. */
static bool find_lost_time(const struct call_record *record, struct lost_time *lost)
{
	const struct timing *timing = &record->timing;
	bool waited = timing->ns - timing->parts[PART_CPU] - timing->parts[PART_IRQ] >
		      timing->ns / NOTABLE_WAIT;

	*lost = (struct lost_time){ record->thread, record->self, timing->start,
				    timing->start + timing->ns, .state = LINK_RUNNING };
	if (record->kind == CALL_GAP) {
		lost->is_gap = true;
		lost->from = timing->gap_start;
		lost->to = timing->gap_start + timing->gap_ns;
		return true;
	}
	/* A spin that looks at the clock is sampled there, so any late call may be one. */
	lost->spins = timing->cause == PART_CPU &&
		      (was_seen_spinning(record) || (!waited && record->kind == CALL_LATE));
	if (timing->cause == PART_BLOCKED || timing->cause == PART_FAULT)
		lost->state = LINK_ASLEEP;
	else if (timing->cause == PART_WAKEUP || timing->cause == PART_PREEMPTED)
		lost->state = LINK_READY;
	return waited || lost->spins;
}

bool chains_follow(struct chains *chains, const struct stacks *stacks,
		   const struct call_record *record, struct kept_chain *chain)
{
	struct lost_time lost;

	*chain = (struct kept_chain){ 0 };
	return !find_lost_time(record, &lost) || chains_follow_time(chains, stacks, &lost, chain);
}

static const struct sched_log *log_of(const struct chains *chains)
{
	return chains->source->log ? chains->source->log(chains->context) : NULL;
}

const struct history *chains_history(struct chains *chains, uint64_t from, uint64_t to)
{
	const struct sched_log *log = log_of(chains);

	return log && history_cover(&chains->history, log, from - MIN(from, LOOK_BACK_NS), to)
		       ? &chains->history
		       : NULL;
}

bool chains_follow_time(struct chains *chains, const struct stacks *stacks,
			const struct lost_time *lost, struct kept_chain *chain)
{
	const struct sched_log *log = log_of(chains);

	if (!log)
		return true;
	if (!chains_history(chains, lost->from, lost->to) ||
	    !walk_chain(&chains->history, lost, &chain->raw))
		return false;
	for (size_t i = 0; i < chain->raw.count; i++) {
		struct raw_link *link = &chain->raw.links[i];

		link->who.stack = stacks_resolve(stacks, link->who.stack);
		link->wake_stack = stacks_resolve(stacks, link->wake_stack);
		name_kernel_stack(chains, log, link->kernel_stack, chain->kernel_frames[i]);
	}
	return true;
}

static const struct stack *build_kernel_stack(struct builder *builder, const char *const *names)
{
	struct stack_frame frames[KERNEL_FRAMES];
	size_t count = 0;

	for (; count < KERNEL_FRAMES && names[count]; count++)
		frames[count] =
			(struct stack_frame){ .function = names[count], .module = KERNEL_MODULE };
	return snapshot_stack(builder->snapshot, frames, count, count == KERNEL_FRAMES);
}

void build_chain(struct builder *builder, const struct kept_chain *chain, wait_chain *links)
{
	struct namer *names = &builder->names;

	for (size_t i = 0; i < chain->raw.count; i++) {
		const struct raw_link *raw = &chain->raw.links[i];
		struct wait_link *link = NAMER_ADD(names, links);

		if (!link)
			return;
		*link = (struct wait_link){
			.thread = name_thread(names, &raw->who),
			.kernel_thread = raw->who.in_kernel,
			.is_tracer = is_tracer_pid(builder->recording, (pid_t)raw->who.pid),
			.inherited_priority = raw->effective_priority > raw->who.priority &&
							      raw->who.policy != SCHED_DEADLINE
						      ? raw->effective_priority
						      : 0,
			.state = raw->state,
			.worked_ns = raw->worked_ns,
			.timeouts = raw->timeouts,
			.was_asked = raw->was_asked,
			.was_inferred = raw->was_inferred,
			.detail = raw->syscall ? name_syscall(names, raw->syscall - 1, raw->detail)
					       : NULL,
			.woken_by = name_irq(names, raw->who.irq),
			.samples = raw->samples,
			.kernel_samples = raw->kernel_samples,
			.stack = builder_stack(builder, raw->who.stack),
			.wake_stack = builder_stack(builder, raw->wake_stack),
			.kernel_stack = build_kernel_stack(builder, chain->kernel_frames[i]),
		};
		memcpy(link->ns, raw->ns, sizeof(link->ns));
	}
}
