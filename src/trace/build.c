#include "trace/builder.h"

#include "trace/stacks.h"

#include <poll.h>
#include <time.h>

/* In a window, an open call younger than this is taken for one that is about to end. */
#define STUCK_NS (100 * MILLISECOND)

static enum finding_scope scope_of(struct builder *builder, const struct tally_key *key,
				   const struct finding *finding)
{
	const struct node *node = &builder->snapshot->nodes.items[finding->node];
	struct raw_stack stack = stacks_raw(builder->trace, key->stack);

	if (key->between)
		return SCOPE_BETWEEN;
	if ((key->type == TALLY_SYSCALL || key->type == TALLY_LOCK) &&
	    (node->kind == NODE_CYCLE || node->kind == NODE_THREAD) &&
	    framework_owns_call(finding->name, &stack))
		return SCOPE_FRAMEWORK;
	return SCOPE_CALLBACK;
}

static void add_finding(struct builder *builder, const struct tally_key *key,
			const struct total *total)
{
	struct finding *finding = BUILDER_ADD(builder, &builder->snapshot->findings);

	if (!finding)
		return;
	name_finding(builder, key, finding);
	finding->node = builder->node_ids[key->node];
	finding->scope = scope_of(builder, key, finding);
	finding->count = total->count;
	finding->blocked = total->blocked;
	finding->errors = total->errors;
	finding->blocked_ns = total->blocked_ns;
	finding->stack = name_stack(builder, key->stack);
	builder->snapshot->out_of_memory |= !hist_merge(&finding->duration, &total->duration);
	/* A lock that was taken in one window may have been waited for in the next. */
	if (finding->count < finding->blocked)
		finding->count = finding->blocked;
}

static void add_totals(struct builder *builder)
{
	TABLE_EACH(const struct total, total, &builder->ledger->totals) {
		const struct tally_key *key = table_key(total);

		if (builder->node_ids[key->node] == NO_NODE)
			continue;
		if (key->type == TALLY_LEAF) {
			const struct total **leaf = BUILDER_ADD(builder, &builder->leaves);

			if (leaf)
				*leaf = total;
		} else if (key->type == TALLY_SAMPLE) {
			struct sample *sample = BUILDER_ADD(builder, &builder->snapshot->samples);

			if (sample)
				*sample =
					(struct sample){ builder->node_ids[key->node], total->count,
							 name_stack(builder, key->stack) };
		} else {
			add_finding(builder, key, total);
		}
	}
}

static void add_unfinished(struct builder *builder, const struct open_frame *open, bool is_window)
{
	int id = builder->node_ids[open->node];
	struct open_call *call;
	struct node *node;

	/* BPF will still count a frame that we only suspect to be dead, in a later window. */
	if (id == NO_NODE || (is_window && (open->fate != STILL_OPEN || open->age_ns < STUCK_NS)))
		return;
	node = &builder->snapshot->nodes.items[id];
	node->abandoned += open->fate == WAS_ABANDONED;
	node->untimed += open->fate == WAS_UNTIMED;
	node->untimed_audited += open->fate == WAS_UNTIMED;
	call = open->fate == STILL_OPEN ? BUILDER_ADD(builder, &builder->snapshot->open_calls)
					: NULL;
	if (!call)
		return;
	node->in_flight++;
	*call = (struct open_call){ id, (int)open->tid, open->age_ns,
				    open->syscall
					    ? name_syscall(builder, open->syscall - 1, open->detail)
					    : NULL,
				    name_stack(builder, open->stack) };
}

static void add_marks(struct builder *builder)
{
	const struct ledger *ledger = builder->ledger;

	builder->snapshot->mark_count =
		ledger->mark_count > ledger->marks_kept ? ledger->mark_count : ledger->marks_kept;
	for (const struct ledger_mark *kept = ledger->marks; kept < ledger->marks + MOST_MARKS;
	     kept++) {
		struct mark *mark =
			kept->text ? BUILDER_ADD(builder, &builder->snapshot->marks) : NULL;

		if (mark)
			*mark = (struct mark){ (int64_t)(kept->at - ledger->began_at), kept->tid,
					       snapshot_text(builder->snapshot, kept->text) };
	}
}

static void add_threads(struct builder *builder)
{
	TABLE_EACH(const struct thread_record, record, &builder->trace->thread_infos) {
		const struct target *target = targets_find(builder->trace, (pid_t)record->who.pid);
		struct process_thread live;
		struct thread_info *thread;

		if (builder->node_ids[record->node] == NO_NODE)
			continue;
		thread = BUILDER_ADD(builder, &builder->snapshot->threads);
		if (!thread)
			return;
		*thread = name_thread(builder, &record->who);
		thread->node = builder->node_ids[record->node];
		if (!target || !process_read_thread(target->process, thread->tid, &live))
			continue;
		thread->comm = snapshot_text(builder->snapshot, live.comm);
		thread->policy = snapshot_text(builder->snapshot, policy_name(live.policy));
		thread->priority = live.priority;
		thread->affinity = snapshot_text(builder->snapshot, live.affinity);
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
		[LOST_STACKS] = "stacks",
		[LOST_PRECISION] = "histogram_precision",
		[LOST_PROBES] = "probes",
		[LOST_SYSCALLS] = "syscalls",
	};

	for (int kind = 0; kind < LOSS_KINDS; kind++)
		snapshot_add_loss(builder->snapshot, reasons[kind], builder->ledger->lost[kind]);
	VEC_EACH(warning, &builder->trace->warnings)
		if (*warning)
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
	const struct cbt_options *options = builder->trace->options;
	const struct process *process = builder->trace->targets.items[0]->process;
	struct pollfd exit = { .fd = builder->trace->exit_fd, .events = POLLIN };
	struct cbt_snapshot *snapshot = builder->snapshot;
	time_t began = builder->ledger->began_at_realtime / (int64_t)SECOND;
	struct tm local;

	snapshot->pid = process->pid;
	snapshot->comm = snapshot_text(snapshot, process->comm);
	snapshot->target_exited = poll(&exit, 1, 0) > 0;
	snapshot->started_at = builder->ledger->began_at_realtime;
	snapshot->utc_offset_seconds = localtime_r(&began, &local) ? (int)local.tm_gmtoff : 0;
	snapshot->elapsed_ns = ledger_elapsed(builder->ledger);
	snapshot->audit = (options->audit_syscalls ? AUDIT_SYSCALLS : 0) |
			  (options->audit_faults ? AUDIT_FAULTS : 0) |
			  (options->audit_alloc ? AUDIT_ALLOC : 0) |
			  (options->audit_locks ? AUDIT_LOCKS : 0);
	snapshot->sample_period_ns = options->sample_hz ? SECOND / options->sample_hz : 0;
	snapshot->keep_late = options->keep_late;
	name_module(builder, process->executable);
	host_describe(add_host_fact, snapshot);
}

struct cbt_snapshot *build_snapshot(struct cbt_trace *trace, const struct ledger *ledger,
				    bool is_window, struct cbt_error *error)
{
	struct builder builder = { .trace = trace, .ledger = ledger, .snapshot = snapshot_new() };

	if (!builder.snapshot) {
		fail_memory(error);
		return NULL;
	}
	for (size_t id = 0; id < MAX_NODES; id++)
		builder.node_ids[id] = NO_NODE;
	add_header(&builder);
	build_tree(&builder);
	add_totals(&builder);
	build_calls(&builder);
	VEC_EACH(open, &trace->unfinished)
		add_unfinished(&builder, open, is_window);
	build_overhead(&builder);
	add_marks(&builder);
	add_threads(&builder);
	add_losses(&builder);
	snapshot_normalise(builder.snapshot);
	table_free(&builder.stacks);
	table_free(&builder.modules);
	VEC_FREE(&builder.leaves);
	if (!builder.snapshot->out_of_memory && !trace->out_of_memory)
		return builder.snapshot;
	cbt_snapshot_free(builder.snapshot);
	fail_memory(error);
	return NULL;
}
