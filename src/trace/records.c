/* Reads the ring and hands each record to whoever it concerns. */
#include "trace/builder.h"
#include "trace/stacks.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>

/* More than the ring can hold, yet an end to a stream that never pauses. */
#define RECORDS_AT_ONCE (RING_BYTES / 32)
#define MOST_THREAD_INFOS MAX_THREADS

static void on_call(struct cbt_trace *trace, const struct call_record *record)
{
	struct call_record call = *record;
	uint64_t deadline = trace->kernel->state->nodes[call.node % MAX_NODES].deadline;

	call.episode.stack = stacks_resolve(trace, call.episode.stack);
	call.episode.culprit.stack = stacks_resolve(trace, call.episode.culprit.stack);
	for (struct event *event = call.events; event < call.events + MAX_EVENTS; event++) {
		if (event->kind == EVENT_SAMPLE) {
			event->what = stacks_resolve(trace, event->what);
			event->ns = stacks_leaf(trace, (pid_t)call.self.pid, event->ns);
		}
	}
	LEDGER_EACH(ledger, trace) {
		trace->out_of_memory |= !ledger_add_call(ledger, &call, trace->options->keep_late);
		/* It was on its way while the period was being inferred. */
		if (deadline && !call.timing.deadline)
			ledger_judge_again(ledger, call.node, deadline, trace->options->keep_late);
	}
}

static void on_thread(struct cbt_trace *trace, const struct thread_record *record)
{
	struct table *infos = &trace->thread_infos;
	struct thread_record *info;

	if (infos->count == MOST_THREAD_INFOS)
		table_remove(infos, table_next(infos, NULL));
	info = table_get(infos, &record->who.tid, sizeof(record->who.tid), sizeof(*info));
	if (info)
		*info = *record;
}

static const struct probe *probe_of(const struct cbt_trace *trace, const struct note *note)
{
	return &trace->plan->probes.items[trace->sites.items[note->id].probe];
}

static void show_to_plan(struct cbt_trace *trace, const struct note *note)
{
	struct target *target = targets_find(trace, (pid_t)note->pid);
	struct raw_stack stack = stacks_raw(trace, stacks_resolve(trace, note->key.stack));
	size_t probe = trace->sites.items[note->id].probe;
	const uint64_t args[PROBE_ARGS] = { note->values[0], note->values[1], note->values[2] };

	if (!target)
		return;
	target_catch_up(trace, target);
	if (note->type == RECORD_ARGUMENTS)
		discovery_saw_arguments(target->discovery, probe, (pid_t)note->tid, args);
	else if (stack.count)
		discovery_saw_stack(target->discovery, probe, (pid_t)note->tid, &stack);
}

static void on_note(struct cbt_trace *trace, const struct note *note)
{
	if (note->held)
		hold_remember(trace, note);
	switch (note->type) {
	case RECORD_FINDING:
		events_show(trace, note);
		break;
	case RECORD_MARK:
		LEDGER_EACH(ledger, trace)
			trace->out_of_memory |= !ledger_add_mark(ledger, note->at, (pid_t)note->tid,
								 probe_of(trace, note)->name);
		break;
	case RECORD_CODE:
		targets_on_code(trace, note);
		break;
	case RECORD_PROCESS_EXIT:
		targets_on_exit(trace, note);
		break;
	case RECORD_MAIN_EXIT:
		targets_on_main_exit(trace, note);
		break;
	case RECORD_WAIT:
		watcher_on_wait(trace, note);
		break;
	case RECORD_ARGUMENTS:
	case RECORD_STACK_SEEN:
		show_to_plan(trace, note);
		break;
	case RECORD_CALLER:
		landings_on_caller(trace, note);
		break;
	case RECORD_SCOPE_PERIOD:
		periods_on_registered(trace, note);
		break;
	default:
		handover_undo(trace);
	}
}

static int on_record(void *context, void *data, size_t size)
{
	struct cbt_trace *trace = context;

	(void)size;
	switch (*(const uint32_t *)data) {
	case RECORD_STACK_BLOCK:
		stacks_on_block(trace, data);
		break;
	case RECORD_STACK_END:
		stacks_on_end(trace, data);
		break;
	case RECORD_CALL:
		on_call(trace, data);
		break;
	case RECORD_SCOPE:
		scopes_on_name(trace, data);
		break;
	case RECORD_THREAD:
		on_thread(trace, data);
		break;
	default:
		on_note(trace, data);
	}
	return --trace->records_left ? 0 : -EAGAIN;
}

int records_open(struct cbt_trace *trace, struct cbt_error *error)
{
	trace->ring = ring_buffer__new(trace->kernel->maps.ring, on_record, trace, NULL);
	return trace->ring ? 0 : fail(error, "cannot map the BPF ring buffer: %m");
}

void records_consume(struct cbt_trace *trace)
{
	trace->records_left = RECORDS_AT_ONCE;
	ring_buffer__consume(trace->ring);
	if (trace->pumping)
		apply_plan_or_warn(trace);
	hold_release(trace);
}

void records_consume_until(struct cbt_trace *trace, uint64_t deadline)
{
	struct pollfd ring = { .fd = trace->kernel->maps.ring, .events = POLLIN };

	for (uint64_t now = now_ns(); now < deadline; now = now_ns()) {
		poll(&ring, 1, (int)((deadline - now) / MILLISECOND) + 1);
		records_consume(trace);
	}
}

void records_close(struct cbt_trace *trace)
{
	ring_buffer__free(trace->ring);
}
