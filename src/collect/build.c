#include "collect/build.h"

#include "base/clock.h"
#include "collect/build_activity.h"
#include "collect/build_calls.h"
#include "collect/build_plugins.h"
#include "collect/build_tree.h"
#include "collect/incidents.h"
#include "collect/nesting.h"
#include "collect/pipelines/build.h"
#include "model/meaning.h"
#include "process/host.h"

#include <string.h>
#include <sys/syscall.h>

/* In a window, an open call younger than this is taken for one that is about to end. */
#define STUCK_NS (100 * MILLISECOND)

/* A framework that may wake a thread may ask to, and one that may take a lock may release it. */
static bool is_frameworks_own(const struct finding *finding, const struct raw_stack *stack)
{
	const char *name = finding->name ?: "";
	bool unlocks = !strcmp(name, "pthread_mutex_unlock");

	if (finding->kind != FINDING_LIBRARY)
		return (finding->kind == FINDING_SYSCALL || finding->kind == FINDING_LOCK) &&
		       framework_owns_call(name, stack);
	if (unlocks && framework_owns_call("pthread_mutex_lock", stack))
		return true;
	return (unlocks || !strcmp(name, "sem_post") || !strncmp(name, "pthread_cond_", 13)) &&
	       framework_owns_call("futex", stack);
}

/* A plug-in whose process function was not found has no node, but what it does is not the host's.
 */
static bool is_in_unfound_plugin(const struct plugin_lists *lists, const struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		if (plugin_file_is_opaque(lists, stack->frames[i].module))
			return true;
	return false;
}

static enum finding_scope scope_of(struct builder *builder, const struct tally_key *key,
				   const struct finding *finding)
{
	const struct node *node = &builder->snapshot->nodes.items[finding->node];
	const struct known_stack *stack = stack_of(&builder->recording->stacks, key->stack);
	const struct cbt_options *options = builder->recording->options;
	bool by_waits = node->kind == NODE_CYCLE || node->kind == NODE_THREAD;

	if (by_waits && options_want_plugins_only(options) && !options->whole_thread)
		return is_in_unfound_plugin(&builder->recording->plugins, &stack->raw)
			       ? SCOPE_CALLBACK
			       : SCOPE_FRAMEWORK;
	if (key->between || (by_waits && stack_is_exiting(finding->stack)))
		return SCOPE_BETWEEN;
	if (by_waits && is_frameworks_own(finding, &stack->raw))
		return SCOPE_FRAMEWORK;
	return SCOPE_CALLBACK;
}

typedef VEC(const struct total *) total_list;

/* What a thread first did after it had left its loop for good is no work of the loop. */
static bool began_in(const total_list *last_cycles, const struct tally_key *key, uint64_t first_at)
{
	VEC_EACH(cycle, last_cycles) {
		const struct tally_key *last = table_key(*cycle);

		if (last->node == key->node && first_at >= last->value &&
		    first_at <= (*cycle)->first_at)
			return true;
	}
	return false;
}

static void add_finding(struct builder *builder, const struct tally_key *key,
			const struct total *total, const total_list *last_cycles,
			struct probed_findings *probed)
{
	const struct site_facts *site =
		tally_has_site(key) ? &builder->recording->sites.items[key->what] : NULL;
	struct finding *finding = NAMER_ADD(&builder->names, &builder->snapshot->findings);

	if (!finding)
		return;
	name_finding(&builder->names, key, site, finding);
	if (site) {
		const struct probed_finding facts = { builder->snapshot->findings.count - 1,
						      key->what, site->may_jump };

		builder->snapshot->out_of_memory |= !VEC_APPEND(&probed->list, &facts, 1);
	}
	finding->node = builder->node_ids[key->node];
	finding->stack = builder_stack(builder, key->stack);
	finding->scope = scope_of(builder, key, finding);
	if (finding->scope == SCOPE_CALLBACK && began_in(last_cycles, key, total->first_at))
		finding->scope = SCOPE_BETWEEN;
	finding->count = total->count;
	finding->blocked = total->blocked;
	finding->errors = total->errors;
	finding->blocked_ns = total->blocked_ns;
	builder->snapshot->out_of_memory |= !hist_merge(&finding->duration, &total->duration);
	/* A lock that was taken in one window may have been waited for in the next. */
	if (finding->count < finding->blocked)
		finding->count = finding->blocked;
}

static void add_totals(struct builder *builder)
{
	struct probed_findings probed = { 0 };
	total_list last_cycles = { 0 };

	TABLE_EACH(const struct total, total, &builder->recording->measured->totals)
		if (((const struct tally_key *)table_key(total))->type == TALLY_LAST_CYCLE)
			builder->snapshot->out_of_memory |= !VEC_APPEND(&last_cycles, &total, 1);
	TABLE_EACH(const struct total, total, &builder->recording->measured->totals) {
		const struct tally_key *key = table_key(total);

		if (builder->node_ids[key->node] == NO_NODE || key->type >= TALLY_LEAF)
			continue;
		if (key->type == TALLY_SAMPLE) {
			struct sample *sample =
				NAMER_ADD(&builder->names, &builder->snapshot->samples);

			if (sample)
				*sample =
					(struct sample){ builder->node_ids[key->node], total->count,
							 builder_stack(builder, key->stack) };
		} else {
			add_finding(builder, key, total, &last_cycles, &probed);
		}
	}
	nest_findings(builder->snapshot, &probed);
	VEC_FREE(&probed.list);
	VEC_FREE(&last_cycles);
}

static void list_open_call(struct builder *builder, const struct open_call_record *open,
			   const struct process_thread *holder)
{
	struct open_call *call;

	if (builder->node_ids[open->node] == NO_NODE)
		return;
	call = NAMER_ADD(&builder->names, &builder->snapshot->open_calls);
	if (!call)
		return;
	*call = (struct open_call){ builder->node_ids[open->node], (int)open->header.tid,
				    open->age_ns, .stack = builder_stack(builder, open->stack) };
	if (open->syscall)
		call->waiting_in = name_syscall(&builder->names, open->syscall - 1, open->detail);
	if (holder && holder->tid) {
		call->holder_tid = holder->tid;
		call->holder_comm = snapshot_text(builder->snapshot, holder->comm);
	}
}

/* Where a pipeline has stopped, most of its stages wait for the one that is the cause. */
static bool is_routine_wait(const struct builder *builder, const struct open_call_record *call)
{
	const struct node *node = snapshot_node(builder->snapshot, builder->node_ids[call->node]);
	bool is_source = builder->recording->nodes.items[call->node].traits & STAGE_IS_SOURCE;

	return node && node->kind == NODE_STAGE && call->syscall == SYS_futex + 1 &&
	       (call->age_ns < SECOND || (call->sleeps_for_others && !is_source));
}

static void add_open_calls(struct builder *builder)
{
	const struct recording *recording = builder->recording;

	VEC_EACH(call, &recording->measured->cut_short)
		if (!is_routine_wait(builder, call))
			list_open_call(builder, call, NULL);
	VEC_EACH(open, &recording->open_calls) {
		int id = builder->node_ids[open->call.node];
		struct node *node;

		/* BPF will still count a call that we only suspect to be over, in a later window.
		 */
		if (id == NO_NODE || (recording->is_window &&
				      (open->fate != STILL_OPEN || open->call.age_ns < STUCK_NS)))
			continue;
		node = &builder->snapshot->nodes.items[id];
		/* Some stage is always under way. */
		if ((node->kind == NODE_STAGE && open->call.age_ns < SECOND) ||
		    is_routine_wait(builder, &open->call))
			continue;
		node->abandoned += open->fate == WAS_ABANDONED;
		node->untimed += open->fate == WAS_UNTIMED;
		node->untimed_audited += open->fate == WAS_UNTIMED;
		node->in_flight += open->fate == STILL_OPEN;
		if (open->fate == STILL_OPEN)
			list_open_call(builder, &open->call, &open->holder);
	}
}

static void add_marks(struct builder *builder)
{
	const struct accumulator *measured = builder->recording->measured;

	builder->snapshot->mark_count = measured->mark_count > measured->marks_kept
						? measured->mark_count
						: measured->marks_kept;
	for (const struct kept_mark *kept = measured->marks; kept < measured->marks + MOST_MARKS;
	     kept++) {
		struct mark *mark =
			kept->text ? NAMER_ADD(&builder->names, &builder->snapshot->marks) : NULL;

		if (mark)
			*mark = (struct mark){ since_start(builder, kept->at), kept->tid,
					       snapshot_text(builder->snapshot, kept->text) };
	}
}

static void add_threads(struct builder *builder)
{
	VEC_EACH(known, &builder->recording->roster.threads) {
		struct thread_info *thread;

		if (builder->node_ids[known->node] == NO_NODE)
			continue;
		thread = NAMER_ADD(&builder->names, &builder->snapshot->threads);
		if (!thread)
			return;
		*thread = name_thread(&builder->names, &known->who);
		thread->node = builder->node_ids[known->node];
		if (*known->affinity)
			thread->affinity = snapshot_text(builder->snapshot, known->affinity);
	}
}

/* The first is the target. Of those that left earlier, only the ones that nodes may name. */
static void add_processes(struct builder *builder)
{
	const struct recording *recording = builder->recording;
	struct cbt_snapshot *snapshot = builder->snapshot;

	VEC_EACH(process, &recording->roster.processes) {
		bool is_target =
			process == recording->roster.processes.items && !recording->whole_machine;

		if (is_target) {
			snapshot->pid = process->pid;
			snapshot->comm = snapshot_text(snapshot, process->comm);
		}
		if (is_target || process->ran_callbacks || !process->left_at ||
		    process->left_at >= recording->measured->began.monotonic)
			snapshot_add_process(snapshot, process->pid, process->comm, process->name);
	}
}

static void add_losses(struct builder *builder)
{
	static const char *const reasons[LOSS_KINDS] = {
		[LOST_THREADS] = "threads",
		[LOST_NODES] = "nodes",
		[LOST_DEPTH] = "depth",
		[LOST_FINDINGS] = "findings",
		[LOST_SAMPLES] = "samples",
		[LOST_CLIENTS] = "clients",
		[LOST_LATE_DETAILS] = "late_details",
		[LOST_MARKS] = "marks",
		[LOST_PROCESSES] = "processes",
		[LOST_UNAUDITED_CALLS] = "unaudited_calls",
		[LOST_PERIODS] = "periods",
		[LOST_GRAPH_MEMBERS] = "graph_members",
		[LOST_GRAPH_EVENTS] = "graph_events",
		[LOST_STACKS] = "stacks",
		[LOST_OUTER_FRAMES] = "outer_frames",
		[LOST_PRECISION] = "histogram_precision",
		[LOST_PROBES] = "probes",
		[LOST_SYSCALLS] = "syscalls",
		[LOST_FAULTS] = "faults",
		[LOST_CPU_EVENTS] = "cpu_events",
		[LOST_SOUND_CARDS] = "sound_cards",
	};

	for (int kind = 0; kind < LOSS_KINDS; kind++)
		snapshot_add_loss(builder->snapshot, reasons[kind],
				  builder->recording->measured->lost[kind]);
	VEC_EACH(warning, &builder->recording->warnings)
		snapshot_add_warning(builder->snapshot, *warning);
}

static void add_host_fact(void *context, const char *name, const char *value)
{
	struct cbt_snapshot *snapshot = context;
	struct named_value *fact = VEC_ADD(&snapshot->machine);

	if (fact)
		*fact = (struct named_value){ snapshot_text(snapshot, name),
					      snapshot_text(snapshot, value) };
	else
		snapshot->out_of_memory = true;
}

static void add_header(struct builder *builder)
{
	const struct recording *recording = builder->recording;
	const struct cbt_options *options = recording->options;
	struct cbt_snapshot *snapshot = builder->snapshot;

	snapshot->target_exited = recording->target_exited;
	snapshot->whole_machine = recording->whole_machine;
	snapshot_set_start(snapshot, recording->measured->began.realtime);
	snapshot->elapsed_ns = recording->measured->elapsed_ns;
	snapshot->audit = (options->audit_syscalls ? AUDIT_SYSCALLS : 0) |
			  (options->audit_faults ? AUDIT_FAULTS : 0) |
			  (options->audit_alloc ? AUDIT_ALLOC : 0) |
			  (options->audit_locks ? AUDIT_LOCKS : 0) |
			  (options->audit_library ? AUDIT_LIBRARY : 0) |
			  (recording->watched_forbidden ? AUDIT_FORBIDDEN : 0);
	snapshot->sample_period_ns = options->sample_hz ? SECOND / options->sample_hz : 0;
	snapshot->passive = options->passive;
	snapshot->longest_stack_ns = recording->measured->longest_stack_ns;
	snapshot->keep_late = options->keep_late;
	name_module(&builder->names, recording->executable);
	host_describe(add_host_fact, snapshot);
}

struct cbt_snapshot *build_snapshot(const struct recording *recording, struct cbt_error *error)
{
	struct builder builder = { .recording = recording, .snapshot = snapshot_new() };

	if (!builder.snapshot) {
		fail_memory(error);
		return NULL;
	}
	builder.names.snapshot = builder.snapshot;
	builder.snapshot->out_of_memory = recording->measured->out_of_memory;
	for (size_t id = 0; id < MAX_NODES; id++)
		builder.node_ids[id] = NO_NODE;
	add_header(&builder);
	add_processes(&builder);
	if (builder.snapshot->pid && !recording->target_exited)
		host_describe_limits(builder.snapshot->pid, add_host_fact, builder.snapshot);
	build_tree(&builder);
	add_totals(&builder);
	build_calls(&builder);
	build_incidents(&builder);
	add_open_calls(&builder);
	add_marks(&builder);
	add_threads(&builder);
	build_activity(&builder);
	build_pipelines(&builder);
	build_graphs(&builder);
	build_plugins(&builder);
	add_losses(&builder);
	snapshot_normalise(builder.snapshot);
	namer_free(&builder.names);
	if (!builder.snapshot->out_of_memory)
		return builder.snapshot;
	cbt_snapshot_free(builder.snapshot);
	fail_memory(error);
	return NULL;
}
