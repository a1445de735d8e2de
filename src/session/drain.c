#include "session/drain.h"

#include "base/text.h"
#include "clocks/find.h"
#include "kernel/banks.h"
#include "kernel/control.h"
#include "kernel/processes.h"
#include "kernel/sched_log.h"
#include "kernel/stack_cache.h"
#include "process/mutexes.h"

/* A younger call may simply have returned since BPF listed it. */
#define OLD_ENOUGH_NS (50 * MILLISECOND)
/* Further threads try again later, so that the next tick comes in time. */
#define CLOCK_SEARCHES_NS (TICK_NS / 2)

static const struct services *services_of(void *drain)
{
	return ((struct drain *)drain)->services;
}

static void set_node_pace(void *drain, uint32_t node, struct pace pace, bool keeps_streams)
{
	kernel_set_node_pace(services_of(drain)->kernel, node, pace, keeps_streams);
}

static void set_stream_pace(void *drain, uint32_t stream, struct pace pace,
			    const struct stream_clock *clock)
{
	kernel_set_stream_pace(services_of(drain)->kernel, stream, pace, clock);
}

static void bequeath_pace(void *drain, uint32_t node, uint32_t pid, struct pace pace)
{
	kernel_bequeath_pace(services_of(drain)->kernel, node, pid, pace);
}

static void rank_slow_calls(void *drain)
{
	kernel_rank_slow_calls(services_of(drain)->kernel, SLOWEST_CALLS);
}

static void period_changed(void *drain, const char *name, uint64_t from, uint64_t to)
{
	/* What only seemed to be gaps has taken places in the ranking. */
	kernel_rank_late_calls(services_of(drain)->kernel, services_of(drain)->options->keep_late);
	notify(services_of(drain)->notices, CBT_NOTICE_INFO,
	       "the period of %s changed from %s to %s", name, text_time(from).text,
	       text_time(to).text);
}

static const struct mappings *mappings_of(void *drain, int pid)
{
	const struct target *target = targets_find(((struct drain *)drain)->targets, pid);

	return target ? &target->process->mappings : NULL;
}

static struct clock_list find_clocks(void *context, uint32_t pid, uint32_t tid, uint64_t sp)
{
	struct drain *drain = context;
	const struct target *target = targets_find(drain->targets, pid);

	if (!target || now_ns() - drain->began_at > CLOCK_SEARCHES_NS)
		return (struct clock_list){ 0 };
	return clocks_find(target->process, (pid_t)tid, sp);
}

static bool refresh_clock(void *drain, uint32_t pid, struct clock *clock)
{
	const struct target *target = targets_find(((struct drain *)drain)->targets, pid);

	return target && clock_refresh(target->process, clock);
}

static const struct sched_log *sched_log(void *drain)
{
	return kernel_sched_log(services_of(drain)->kernel);
}

static bool name_kernel_code(void *drain, struct kernel_name_request *request)
{
	return kernel_name_code(services_of(drain)->kernel, request);
}

static enum incident_type read_stop(void *drain, int pid, int tid)
{
	return kernel_read_stop(services_of(drain)->kernel, pid, tid);
}

const struct collector_callbacks drain_callbacks = {
	{ set_node_pace,
	  set_stream_pace,
	  bequeath_pace,
	  rank_slow_calls,
	  period_changed,
	  { find_clocks, refresh_clock } },
	mappings_of,
	{ sched_log, name_kernel_code },
	read_stop,
};

void drain_nodes(struct drain *drain)
{
	const struct services *services = drain->services;
	struct node_entry entry;

	for (uint32_t id = 0; kernel_read_node(services->kernel, id, &entry); id++)
		collector_update_node(services->collector, id, &entry);
	collector_set_early_unmatched_end(services->collector,
					  kernel_early_unmatched_end(services->kernel));
}

static void take_stream(void *drain, uint32_t index, const struct stream *stream,
			const struct stream_stats *stats, const struct chunk *chunks)
{
	collector_add_stream(services_of(drain)->collector, index, stream, stats, chunks, now_ns());
}

static void take_node(void *drain, uint32_t id, const struct node_stats *stats,
		      const struct chunk *chunks)
{
	struct fast_exits *exits = ((struct drain *)drain)->fast_exits;
	struct collector *collector = services_of(drain)->collector;
	const struct node_facts *node = node_at(collector_nodes(collector), id);
	int callback = node ? (int)node->entry.callback : 0;

	fast_exit_count_calls(exits, callback,
			      collector_add_node(collector, id, stats, chunks, now_ns()));
}

static void take_tally(void *drain, const struct tally_key *key, const struct tally *tally)
{
	collector_add_tally(services_of(drain)->collector, key, tally);
}

void drain_bank(struct drain *drain, uint32_t bank)
{
	static const struct bank_reader reader = { take_stream, take_node, take_tally };
	const struct services *services = drain->services;
	struct counters counters = { 0 };

	drain->began_at = now_ns();
	drain_nodes(drain);
	kernel_empty_bank(services->kernel, bank, &reader, drain);
	collector_end_tick(services->collector, now_ns());
	kernel_read_counters(services->kernel, &counters);
	counters.longest_stack_ns = kernel_take_longest_stack(services->kernel);
	collector_set_counters(services->collector, &counters,
			       kernel_skipped_syscalls(services->kernel));
}

/* After a throw, BPF learns that a call is over only at the thread's next event. */
static bool has_ended(const struct drain *drain, const struct open_call_record *call)
{
	const struct target *target = targets_find(drain->targets, call->header.pid);
	uint64_t slot;

	return target && call->return_slot && call->age_ns > OLD_ENOUGH_NS &&
	       process_read(target->process, call->return_slot, &slot, sizeof(slot)) ==
		       sizeof(slot) &&
	       slot != call->return_address;
}

void drain_open_calls(struct drain *drain)
{
	struct collector *collector = drain->services->collector;
	struct open_call_list calls = kernel_list_open_calls(drain->services->kernel);

	collector_add_loss(collector, LOST_THREADS, calls.missing);
	drain_nodes(drain);
	collector_clear_open_calls(collector);
	VEC_EACH(call, &calls) {
		const struct target *target = targets_find(drain->targets, call->header.pid);
		struct process_thread holder = { 0 };

		if (target && call->syscall && call->age_ns > OLD_ENOUGH_NS)
			process_find_mutex_holder(target->process, (pid_t)call->header.tid,
						  &holder);
		collector_add_open_call(collector, call, has_ended(drain, call), &holder);
	}
}
