/* Short looks at what the threads wait in, from which the plan finds the periodic ones. */
#include "trace/ledger.h"
#include "trace/stacks.h"

#include <string.h>

#define FIRST_LOOK_NS (300 * MILLISECOND)
#define LONGEST_LOOK_NS (3 * SECOND)
#define URGENT_PAUSE_NS (200 * MILLISECOND)
#define USUAL_PAUSE_NS (5 * SECOND)
#define MOST_SAMPLES 65536

struct seen_wait {
	pid_t pid;
	struct wait_sample sample;
};

struct watcher {
	VEC(struct seen_wait) waits;
	struct watch watch;
	uint64_t began_at, judged_at, ended_at;
	uint32_t thread_changes;
	unsigned ticks_to_recheck; /* a new thread gets its name and policy a moment after it starts
				    */
	bool threads_changed;
};

static struct watcher *watcher_of(struct cbt_trace *trace)
{
	if (!trace->watcher)
		trace->watcher = calloc(1, sizeof(*trace->watcher));
	trace->out_of_memory |= !trace->watcher;
	return trace->watcher;
}

static void begin(struct cbt_trace *trace)
{
	struct state *state = trace->kernel->state;

	trace->watcher->waits.count = 0;
	trace->watcher->began_at = trace->watcher->judged_at = now_ns();
	trace->watcher->threads_changed = false;
	memset(state->waits_seen, 0, sizeof(state->waits_seen));
	STORE(state->watching, true);
}

static void end(struct cbt_trace *trace)
{
	STORE(trace->kernel->state->watching, false);
	trace->watcher->ended_at = now_ns();
}

void watcher_on_wait(struct cbt_trace *trace, const struct note *note)
{
	struct seen_wait *wait;

	if (!trace->watcher || trace->watcher->waits.count == MOST_SAMPLES)
		return;
	wait = VEC_ADD(&trace->watcher->waits);
	if (!wait)
		return;
	wait->pid = (pid_t)note->pid;
	wait->sample = (struct wait_sample){
		.tid = (pid_t)note->tid,
		.wait = { note->values[0], note->values[1], (uint32_t)note->values[2],
			  note->values[2] >> 32 },
		.returned_at = note->at,
		.sleeps = note->values[3],
		.cpu_ns = note->values[4],
		.stack = stacks_raw(trace, stacks_resolve(trace, note->key.stack)),
	};
}

static const struct watch *watch_of(struct watcher *watcher, pid_t pid)
{
	watcher->watch.samples.count = 0;
	watcher->watch.duration_ns = now_ns() - watcher->began_at;
	VEC_EACH(wait, &watcher->waits) {
		struct wait_sample *sample =
			wait->pid == pid ? VEC_ADD(&watcher->watch.samples) : NULL;

		if (sample)
			*sample = wait->sample;
	}
	return &watcher->watch;
}

/* Shows the plan the watch so far, and ends it unless a longer one could help. */
static int judge(struct cbt_trace *trace, struct cbt_error *error)
{
	struct watcher *watcher = trace->watcher;
	int result = 0;

	watcher->judged_at = now_ns();
	VEC_EACH(target, &trace->targets)
		if (!(*target)->exited)
			result |= discovery_add_watch((*target)->discovery,
						      watch_of(watcher, (*target)->process->pid),
						      error);
	if (result || !targets_want_watch(trace) || trace->targets.items[0]->exited ||
	    watcher->judged_at - watcher->began_at >= LONGEST_LOOK_NS)
		end(trace);
	return result;
}

int watcher_first_look(struct cbt_trace *trace, struct cbt_error *error)
{
	if (!watcher_of(trace))
		return fail_memory(error);
	begin(trace);
	while (trace->kernel->state->watching) {
		records_consume_until(trace, now_ns() + FIRST_LOOK_NS);
		if (judge(trace, error))
			return -1;
	}
	return 0;
}

const struct watch *watcher_look(struct cbt_trace *trace, uint64_t ns)
{
	if (!watcher_of(trace))
		return NULL;
	begin(trace);
	records_consume_until(trace, now_ns() + ns);
	end(trace);
	return watch_of(trace->watcher, trace->targets.items[0]->process->pid);
}

static void warn_if_failed(struct cbt_trace *trace, int result, const struct cbt_error *error)
{
	if (result)
		trace_notice(trace, CBT_NOTICE_WARNING, "%s", error->message);
}

static void follow_threads(struct cbt_trace *trace)
{
	struct watcher *watcher = trace->watcher;
	struct cbt_error error;

	if (watcher->thread_changes != trace->thread_changes_seen) {
		watcher->thread_changes = trace->thread_changes_seen;
		watcher->threads_changed = true;
		watcher->ticks_to_recheck = 3;
	}
	if (watcher->ticks_to_recheck)
		watcher->ticks_to_recheck--;
	else if (trace->ticks % TICKS_PER_SECOND)
		return;
	VEC_EACH(target, &trace->targets)
		if (!(*target)->exited)
			warn_if_failed(trace, discovery_add_threads((*target)->discovery, &error),
				       &error);
}

void watcher_tick(struct cbt_trace *trace)
{
	struct watcher *watcher = watcher_of(trace);
	uint64_t now = now_ns();
	struct cbt_error error;

	if (!watcher || (!trace->needs.threads && !trace->needs.waits))
		return;
	follow_threads(trace);
	if (!trace->needs.waits)
		return;
	if (trace->kernel->state->watching) {
		if (now - watcher->judged_at >= FIRST_LOOK_NS)
			warn_if_failed(trace, judge(trace, &error), &error);
	} else if (now - watcher->ended_at >= USUAL_PAUSE_NS || targets_want_watch(trace) ||
		   (now - watcher->ended_at >= URGENT_PAUSE_NS &&
		    (watcher->threads_changed || periods_cycle_fell_silent(trace)))) {
		begin(trace);
	}
}

void watcher_free(struct cbt_trace *trace)
{
	if (!trace->watcher)
		return;
	VEC_FREE(&trace->watcher->waits);
	VEC_FREE(&trace->watcher->watch.samples);
	free(trace->watcher);
}
