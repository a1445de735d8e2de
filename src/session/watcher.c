#include "session/watcher.h"

#include "kernel/processes.h"

#define LONGEST_WATCH_NS (3 * SECOND)
#define URGENT_PAUSE_NS (200 * MILLISECOND)
#define USUAL_PAUSE_NS (5 * SECOND)
#define PATIENCE_NS (10 * SECOND)
#define MOST_SAMPLES 65536

struct watched {
	struct watch watch;
	uint64_t began_at, judged_at, ended_at, changed_at;
	bool active;
};

static struct watched *find(const struct watcher *watcher, const struct target *target)
{
	return table_find(&watcher->processes, &target, sizeof(void *));
}

static struct watched *find_or_add(struct watcher *watcher, const struct target *target)
{
	struct watched *watched =
		table_get(&watcher->processes, &target, sizeof(void *), sizeof(*watched));

	if (watched && !watched->changed_at)
		watched->changed_at = now_ns();
	return watched;
}

void watcher_free(struct watcher *watcher)
{
	TABLE_EACH(struct watched, watched, &watcher->processes)
		VEC_FREE(&watched->watch.samples);
	table_free(&watcher->processes);
}

bool watcher_begin(struct watcher *watcher, const struct target *target)
{
	struct watched *watched = find_or_add(watcher, target);

	if (!watched)
		return false;
	watched->began_at = watched->judged_at = now_ns();
	watched->active = true;
	kernel_watch(watcher->services->kernel, target->tgid, true);
	return true;
}

const struct watch *watcher_so_far(const struct watcher *watcher, const struct target *target)
{
	static const struct watch empty = { .duration_ns = WATCH_STEP_NS };
	struct watched *watched = find(watcher, target);

	if (!watched)
		return &empty;
	watched->watch.duration_ns = now_ns() - watched->began_at;
	return &watched->watch;
}

static void end(struct watcher *watcher, const struct target *target, struct watched *watched)
{
	if (watched->active)
		kernel_watch(watcher->services->kernel, target->tgid, false);
	watched->active = false;
	watched->ended_at = now_ns();
	VEC_FREE(&watched->watch.samples);
}

bool watcher_is_watching(const struct watcher *watcher, const struct target *target)
{
	const struct watched *watched = find(watcher, target);

	return watched && watched->active;
}

void watcher_add_wait(struct watcher *watcher, const struct wait_record *record)
{
	struct watched *watched = find(watcher, targets_find(watcher->targets, record->header.pid));
	const struct stacks *stacks = collector_stacks(watcher->services->collector);
	uint32_t stack = stacks_resolve(stacks, record->stack);
	const struct wait_sample sample = {
		.tid = (pid_t)record->header.tid,
		.wait = { record->wait.object, record->wait.sp, record->wait.syscall,
			  record->wait.operation },
		.returned_at = record->header.at,
		.sleeps = record->sleeps,
		.cpu_ns = record->cpu_ns,
		.stack = stack_of(&stacks->index, stack)->raw,
		.stack_id = stack,
		.waker = (pid_t)record->waker,
	};

	if (watched && watched->active && record->header.at >= watched->began_at &&
	    watched->watch.samples.count < MOST_SAMPLES)
		VEC_APPEND(&watched->watch.samples, &sample, 1);
}

int watcher_judge(struct watcher *watcher, struct target *target, struct cbt_error *error)
{
	struct watched *watched = find(watcher, target);
	int result;

	if (!watched)
		return 0;
	watched->judged_at = now_ns();
	result = discovery_add_watch(target->discovery, watcher_so_far(watcher, target), error);
	target->probes_changed = true;
	if (result || !discovery_wants_watch(target->discovery) ||
	    watched->watch.duration_ns >= LONGEST_WATCH_NS)
		end(watcher, target, watched);
	return result;
}

/* SOME_ARE_SERVED: other processes have given what was asked for, and this may be a mere helper. */
static bool is_due(struct watcher *watcher, const struct target *target,
		   const struct watched *watched, bool some_are_served)
{
	uint64_t now = now_ns(), pause = now - watched->ended_at;

	if (discovery_wants_watch(target->discovery) &&
	    (!some_are_served || now - watched->changed_at < PATIENCE_NS))
		return true;
	return pause >= USUAL_PAUSE_NS ||
	       (pause >= URGENT_PAUSE_NS &&
		(watched->changed_at > watched->began_at ||
		 collector_cycle_fell_silent(watcher->services->collector, target->process->pid,
					     now)));
}

void watcher_tick(struct watcher *watcher)
{
	bool some_are_served = false;
	struct cbt_error error;

	if (!watcher->services->needs.waits)
		return;
	EACH_LIVE_TARGET(target, watcher->targets)
		some_are_served |= !discovery_wants_watch(target->discovery);
	EACH_LIVE_TARGET(target, watcher->targets) {
		const struct watched *watched = find_or_add(watcher, target);

		if (watched && !watched->active &&
		    is_due(watcher, target, watched, some_are_served))
			watcher_begin(watcher, target);
		else if (watched && watched->active &&
			 now_ns() - watched->judged_at >= WATCH_STEP_NS &&
			 watcher_judge(watcher, target, &error))
			notify(watcher->services->notices, CBT_NOTICE_WARNING, "%s", error.message);
	}
}

void watcher_note_thread_change(struct watcher *watcher, const struct target *target)
{
	struct watched *watched = find(watcher, target);

	if (watched)
		watched->changed_at = now_ns();
}

void watcher_forget(struct watcher *watcher, const struct target *target)
{
	struct watched *watched = find(watcher, target);

	if (!watched)
		return;
	end(watcher, target, watched);
	table_remove(&watcher->processes, watched);
}
