/*
 * A uprobe on malloc slows every thread of the process. Where busy threads that run no callback pay
 * most, the hottest audited functions move to hardware breakpoints on all the other threads, which
 * the threads that they start inherit. So only a spared thread that takes up a callback after all
 * can be missed; BPF counts that as a loss, and the uprobes come back.
 */
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>

#define BUSY_HITS_PER_TICK 2000
/* A breakpoint costs about three uprobes, so the spared calls must outnumber the rest by more. */
#define WORTHWHILE_RATIO 8
#define MOST_ATTEMPTS 8

struct handover {
	uint64_t idle_hits[MAX_SITES];
	uint32_t sites[BREAKPOINTS];
	size_t site_count;
	unsigned attempts;
	VEC(int) links;
};

bool handover_allowed(const struct cbt_trace *trace)
{
	return HAS_FAST_BREAKPOINTS && trace->kernel->wishes.settings.audit_calls &&
	       !(trace->flags & (CBT_START_LAUNCHED | CBT_START_STRICT));
}

static uint64_t address_in_memory(const struct process *process, const struct placed_site *site)
{
	VEC_EACH(mapping, &process->mappings)
		if (mapping->module == site->module && !mapping->gone)
			return site->address + mapping->bias;
	return 0;
}

static bool arm_thread(struct cbt_trace *trace, pid_t tid)
{
	struct handover *handover = trace->handover;

	for (size_t i = 0; i < handover->site_count; i++) {
		struct perf_event_attr event = {
			.type = PERF_TYPE_BREAKPOINT,
			.bp_type = HW_BREAKPOINT_X,
			.bp_addr = trace->kernel->state->breakpoints[i].address,
			.bp_len = sizeof(long),
			.sample_period = 1,
			.exclude_kernel = true,
			.exclude_hv = true,
			.inherit = true,
			.inherit_thread = true,
			.remove_on_exec = true,
		};
		int *link = VEC_ADD(&handover->links);

		if (!link)
			return false;
		*link = link_perf_event(kernel_program(trace->kernel, "on_breakpoint"), &event, tid,
					-1, 0);
		if (*link < 0) {
			handover->links.count--;
			return false;
		}
	}
	return true;
}

static void disarm(struct cbt_trace *trace)
{
	int spared = trace->kernel->maps.spared_threads;
	uint32_t tid;

	STORE(trace->kernel->state->handed_over, false);
	VEC_EACH(link, &trace->handover->links)
		closer_add(&trace->closer, *link);
	VEC_FREE(&trace->handover->links);
	while (!bpf_map_get_next_key(spared, NULL, &tid))
		bpf_map_delete_elem(spared, &tid);
}

/* Busy outside any callback, and never yet inside one. */
static bool deserves_sparing(const struct cbt_trace *trace, uint32_t tid)
{
	const struct state *state = trace->kernel->state;

	return state->idle_audits[tid % THREAD_FILTER_SIZE] > BUSY_HITS_PER_TICK / 4 &&
	       !state->thread_filter[tid % THREAD_FILTER_SIZE];
}

static bool arm_threads(struct cbt_trace *trace, const struct process *process)
{
	uint32_t changes = LOAD(trace->kernel->state->thread_changes), spared = 0;
	struct process_threads threads = { 0 };
	bool armed = !process_list_threads(process, &threads);

	VEC_EACH(thread, &threads.list) {
		uint32_t tid = kernel_global_id(trace->kernel, thread->tid);

		if (deserves_sparing(trace, tid) && ++spared)
			armed &= !bpf_map_update_elem(trace->kernel->maps.spared_threads, &tid,
						      &tid, BPF_ANY);
		else
			armed = armed && arm_thread(trace, thread->tid);
	}
	VEC_FREE(&threads.list);
	/* A thread that started meanwhile may have no breakpoints, or two sets. */
	return armed && spared && changes == LOAD(trace->kernel->state->thread_changes);
}

static void hand_over(struct cbt_trace *trace)
{
	const struct process *process = trace->targets.items[0]->process;
	struct handover *handover = trace->handover;
	struct state *state = trace->kernel->state;

	handover->attempts++;
	closer_finish(&trace->closer);
	memset(state->breakpoints, 0, sizeof(state->breakpoints));
	for (size_t i = 0; i < handover->site_count; i++) {
		state->breakpoints[i].site = handover->sites[i];
		state->breakpoints[i].address =
			address_in_memory(process, &trace->sites.items[handover->sites[i]]);
	}
	if (!arm_threads(trace, process)) {
		disarm(trace);
		return;
	}
	STORE(state->handed_over, true);
	for (size_t i = 0; i < handover->site_count; i++)
		uprobes_want(trace, handover->sites[i], false);
}

void handover_undo(struct cbt_trace *trace)
{
	struct handover *handover = trace->handover;

	if (!handover || !trace->kernel->state->handed_over)
		return;
	/* The old uprobe must be gone first, or the two would count a call twice. */
	closer_finish(&trace->closer);
	for (size_t i = 0; i < handover->site_count; i++)
		uprobes_want(trace, handover->sites[i], true);
	if (uprobes_sync(trace, NULL))
		trace->lost[LOST_PROBES]++;
	disarm(trace);
}

/* Puts the audited functions that mostly others call into SITES, and returns how many. */
static size_t find_hot_sites(struct cbt_trace *trace, uint32_t *sites)
{
	size_t count = 0;

	for (uint32_t i = 0; i < trace->sites.count; i++) {
		struct placed_site *site = &trace->sites.items[i];
		uint64_t hits;

		if (site->role != ROLE_ALLOC && site->role != ROLE_LOCK)
			continue;
		hits = uprobes_idle_hits(trace, i) - trace->handover->idle_hits[i];
		trace->handover->idle_hits[i] += hits;
		if (hits > BUSY_HITS_PER_TICK && hits > site->audited_calls * WORTHWHILE_RATIO &&
		    count < BREAKPOINTS)
			sites[count++] = i;
		site->audited_calls = 0;
	}
	return count;
}

void handover_tick(struct cbt_trace *trace)
{
	struct state *state = trace->kernel->state;
	uint32_t hot[BREAKPOINTS];
	size_t count;

	if (!handover_allowed(trace))
		return;
	if (!trace->handover)
		trace->handover = calloc(1, sizeof(*trace->handover));
	if (!trace->handover)
		return;
	count = find_hot_sites(trace, hot);
	if (state->handed_over) {
		/* A thread with breakpoints has become busy, or the process has run exec. */
		if (LOAD(state->idle_breakpoint_hits) > BUSY_HITS_PER_TICK ||
		    address_in_memory(trace->targets.items[0]->process,
				      &trace->sites.items[trace->handover->sites[0]]) !=
			    state->breakpoints[0].address)
			handover_undo(trace);
	} else if (count && trace->handover->attempts < MOST_ATTEMPTS) {
		memcpy(trace->handover->sites, hot, count * sizeof(*hot));
		trace->handover->site_count = count;
		hand_over(trace);
	}
	memset(state->idle_audits, 0, sizeof(state->idle_audits));
	STORE(state->idle_breakpoint_hits, 0);
}

void handover_free(struct cbt_trace *trace)
{
	if (trace->handover)
		disarm(trace);
	free(trace->handover);
	trace->handover = NULL;
}
