/* What a caller does with a running trace. */
#include "trace/builder.h"

pid_t cbt_find_process(const char *pid_or_name, struct cbt_error *error)
{
	return process_find(pid_or_name, error);
}

const char *cbt_trace_description(const struct cbt_trace *trace)
{
	return trace->description;
}

int cbt_trace_exit_fd(const struct cbt_trace *trace)
{
	return trace->exit_fd;
}

static bool is_running(const struct cbt_trace *trace)
{
	return trace->kernel && trace->kernel->state->enabled;
}

void cbt_trace_pause(struct cbt_trace *trace)
{
	pthread_mutex_lock(&trace->lock);
	if (is_running(trace)) {
		STORE(trace->kernel->state->enabled, false);
		LEDGER_EACH(ledger, trace)
			ledger_set_running(ledger, false);
		drain(trace);
		open_frames_collect(trace, 0);
		/* From here on those frames are ours, and BPF's are void. */
		INCREASE(trace->kernel->state->session, 1);
	}
	pthread_mutex_unlock(&trace->lock);
}

void cbt_trace_resume(struct cbt_trace *trace)
{
	pthread_mutex_lock(&trace->lock);
	if (!is_running(trace) && !trace->stopped) {
		struct state *state = trace->kernel->state;

		/* We did not see how they ended. */
		VEC_EACH(open, &trace->unfinished)
			if (open->fate == STILL_OPEN)
				open->fate = WAS_UNTIMED;
		LEDGER_EACH(ledger, trace)
			ledger_set_running(ledger, true);
		INCREASE(state->session, 1);
		STORE(state->enabled_at, now_ns());
		STORE(state->enabled, true);
	}
	pthread_mutex_unlock(&trace->lock);
}

void cbt_trace_mark(struct cbt_trace *trace, const char *text)
{
	uint64_t now = now_ns();

	pthread_mutex_lock(&trace->lock);
	LEDGER_EACH(ledger, trace) {
		trace->out_of_memory |= !ledger_add_mark(ledger, now, 0, text);
		ledger->mark_count++;
	}
	pthread_mutex_unlock(&trace->lock);
}

void cbt_trace_progress(struct cbt_trace *trace, struct cbt_progress *progress)
{
	pthread_mutex_lock(&trace->lock);
	*progress = (struct cbt_progress){ .elapsed_ns = ledger_elapsed(trace->total) };
	for (size_t id = 0; id < MAX_NODES; id++) {
		const struct ledger_node *node = trace->total->nodes[id];

		if (node && trace->kernel->state->nodes[id].parent == NONE)
			progress->calls += node_count(&node->counts);
		progress->late += node ? node->counts.late : 0;
	}
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		progress->lost += trace->total->lost[kind];
	pthread_mutex_unlock(&trace->lock);
}

static struct cbt_snapshot *snapshot_of(struct cbt_trace *trace, const struct ledger *ledger,
					bool is_window, struct cbt_error *error)
{
	size_t ended = trace->unfinished.count;
	struct cbt_snapshot *snapshot;

	if (is_running(trace))
		open_frames_collect(trace, 0);
	snapshot = build_snapshot(trace, ledger, is_window && !trace->stopped, error);
	trace->unfinished.count = ended;
	return snapshot;
}

struct cbt_snapshot *cbt_trace_snapshot(struct cbt_trace *trace, struct cbt_error *error)
{
	struct cbt_snapshot *snapshot;

	pthread_mutex_lock(&trace->lock);
	drain(trace);
	snapshot = snapshot_of(trace, trace->total, false, error);
	pthread_mutex_unlock(&trace->lock);
	return snapshot;
}

static void rank_afresh(struct cbt_trace *trace)
{
	reset_ranking(&trace->kernel->state->late, trace->options->keep_late);
	reset_ranking(&trace->kernel->state->slow, SLOWEST_CALLS);
}

struct cbt_snapshot *cbt_trace_window(struct cbt_trace *trace, struct cbt_error *error)
{
	struct cbt_snapshot *snapshot = NULL;
	struct ledger *next, *ended;

	pthread_mutex_lock(&trace->lock);
	next = ledger_new(is_running(trace));
	if (next) {
		rank_afresh(trace);
		drain(trace);
		ended = trace->window;
		if (ended)
			ledger_set_running(ended, false);
		snapshot = snapshot_of(trace, ended ? ended : trace->total, true, error);
		trace->window = next;
		ledger_free(ended);
	} else {
		fail_memory(error);
	}
	pthread_mutex_unlock(&trace->lock);
	return snapshot;
}

void cbt_trace_reset(struct cbt_trace *trace)
{
	struct ledger *fresh;

	pthread_mutex_lock(&trace->lock);
	rank_afresh(trace);
	drain(trace);
	fresh = ledger_new(is_running(trace));
	if (fresh) {
		ledger_free(trace->total);
		ledger_free(trace->window);
		trace->total = fresh;
		trace->window = NULL;
		trace->unfinished.count = 0;
	}
	trace->out_of_memory |= !fresh;
	pthread_mutex_unlock(&trace->lock);
}
