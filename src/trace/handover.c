/*
 * A uprobe on malloc slows every thread of the process. Where the other threads pay most, the
 * hottest audited functions move to hardware breakpoints on the callbacks' threads alone.
 */
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#define BREAKPOINTS 4
#define BUSY_HITS_PER_TICK 2000
/* A breakpoint costs about three uprobes, so strangers must outnumber the audited calls by more. */
#define WORTHWHILE_RATIO 8
#define MOST_UNDOS 3

struct handover {
	uint64_t idle_hits[MAX_SITES];
	uint32_t sites[BREAKPOINTS];
	size_t site_count;
	unsigned undos;
	bool impossible;
	struct table links; /* by struct armed */
};

struct armed {
	uint32_t thread_serial, site;
};

bool handover_allowed(const struct cbt_trace *trace)
{
	return HAS_FAST_BREAKPOINTS && trace->kernel->wishes.settings.audit_calls &&
	       !(trace->flags & (CBT_START_LAUNCHED | CBT_START_STRICT));
}

static uint64_t address_in_memory(const struct cbt_trace *trace, const struct placed_site *site)
{
	VEC_EACH(mapping, &trace->targets.items[0]->process->mappings)
		if (mapping->module == site->module && !mapping->gone)
			return site->address + mapping->bias;
	return 0;
}

static void arm_thread(void *context, uint32_t tid, const struct thread *thread)
{
	struct cbt_trace *trace = context;
	struct handover *handover = trace->handover;
	uint32_t watched = true;

	for (size_t i = 0; i < handover->site_count && !handover->impossible; i++) {
		struct armed key = { thread->serial, handover->sites[i] };
		struct perf_event_attr event = {
			.type = PERF_TYPE_BREAKPOINT,
			.bp_type = HW_BREAKPOINT_X,
			.bp_addr = address_in_memory(trace, &trace->sites.items[key.site]),
			.bp_len = sizeof(long),
			.sample_period = 1,
			.exclude_kernel = true,
			.exclude_hv = true,
			.remove_on_exec = true,
		};
		int *link;

		if (table_find(&handover->links, &key, sizeof(key)))
			continue;
		link = table_get(&handover->links, &key, sizeof(key), sizeof(*link));
		if (link)
			*link = link_perf_event(kernel_program(trace->kernel, "on_breakpoint"),
						&event, (pid_t)thread->tid, -1, key.site);
		handover->impossible = !link || (*link < 0 && errno != ESRCH);
	}
	if (!handover->impossible)
		bpf_map_update_elem(trace->kernel->maps.watched_threads, &tid, &watched, BPF_ANY);
}

/* True if SITE has, or now gets, one of the breakpoints. */
static bool give_breakpoint(struct handover *handover, uint32_t site)
{
	for (size_t i = 0; i < handover->site_count; i++)
		if (handover->sites[i] == site)
			return true;
	if (handover->site_count == BREAKPOINTS)
		return false;
	handover->sites[handover->site_count++] = site;
	return true;
}

static void hand_over(struct cbt_trace *trace)
{
	struct handover *handover = trace->handover;

	threads_each(trace, arm_thread, trace);
	if (handover->impossible || !handover->links.count)
		return;
	STORE(trace->kernel->state->breakpoints, true);
	for (size_t i = 0; i < handover->site_count; i++)
		uprobes_want(trace, handover->sites[i], false);
}

void handover_tick(struct cbt_trace *trace)
{
	struct handover *handover;
	bool wanted = false;

	if (!handover_allowed(trace))
		return;
	if (!trace->handover)
		trace->handover = calloc(1, sizeof(*trace->handover));
	handover = trace->handover;
	if (!handover || handover->impossible || handover->undos == MOST_UNDOS)
		return;
	for (uint32_t i = 0; i < trace->sites.count; i++) {
		struct placed_site *site = &trace->sites.items[i];
		uint64_t hits;

		if ((site->role != ROLE_ALLOC && site->role != ROLE_LOCK) || !site->wanted)
			continue;
		hits = uprobes_idle_hits(trace, i) - handover->idle_hits[i];
		handover->idle_hits[i] += hits;
		if (hits > BUSY_HITS_PER_TICK && hits > site->audited_calls * WORTHWHILE_RATIO)
			wanted |= give_breakpoint(handover, i);
		site->audited_calls = 0;
	}
	if (wanted)
		hand_over(trace);
}

void handover_undo(struct cbt_trace *trace)
{
	struct handover *handover = trace->handover;

	if (!handover || !trace->kernel->state->breakpoints)
		return;
	/* The old uprobe must be gone first, or the two would count a call twice. */
	closer_finish(&trace->closer);
	for (size_t i = 0; i < handover->site_count; i++)
		uprobes_want(trace, handover->sites[i], true);
	if (uprobes_sync(trace, NULL))
		trace->lost[LOST_PROBES]++;
	STORE(trace->kernel->state->breakpoints, false);
	handover->undos++;
}

void handover_free(struct cbt_trace *trace)
{
	if (!trace->handover)
		return;
	TABLE_EACH(int, link, &trace->handover->links)
		if (*link >= 0)
			closer_add(&trace->closer, *link);
	table_free(&trace->handover->links);
	free(trace->handover);
	trace->handover = NULL;
}
