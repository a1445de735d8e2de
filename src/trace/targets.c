/* The traced processes, through dlopen, fork, exec and exit. */
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <signal.h>

struct target *targets_add(struct cbt_trace *trace, pid_t pid, uint32_t tgid,
			   struct cbt_error *error)
{
	struct process *process = process_open(pid, trace->modules, error);
	struct target *target, **slot;
	struct discovery *discovery;

	if (!process)
		return NULL;
	target = calloc(1, sizeof(*target));
	discovery = discovery_new(trace->plan, process, error);
	slot = target && discovery ? VEC_ADD(&trace->targets) : NULL;
	if (!slot) {
		discovery_free(discovery);
		free(target);
		process_close(process);
		fail_memory(error);
		return NULL;
	}
	target->process = process;
	target->discovery = discovery;
	target->tgid = tgid;
	target->code_changed = true;
	return *slot = target;
}

struct target *targets_find(const struct cbt_trace *trace, pid_t pid)
{
	VEC_EACH(target, &trace->targets)
		if ((*target)->process->pid == pid)
			return *target;
	return NULL;
}

bool targets_want_watch(const struct cbt_trace *trace)
{
	VEC_EACH(target, &trace->targets)
		if (!(*target)->exited && discovery_wants_watch((*target)->discovery))
			return true;
	return false;
}

bool targets_accept_probes(const struct cbt_trace *trace)
{
	VEC_EACH(target, &trace->targets)
		if ((*target)->main_thread_left && trace->kernel->wishes.batched_probes)
			return false;
	return true;
}

void targets_on_code(struct cbt_trace *trace, const struct note *note)
{
	struct target *target = targets_find(trace, (pid_t)note->pid);

	if (!target) {
		target = targets_add(trace, (pid_t)note->pid, note->values[0], NULL);
		if (!target) {
			trace->lost[LOST_PROCESSES] += note->held && !kill((pid_t)note->pid, 0);
			return;
		}
		/* Its callers are not among those that are probed. */
		for (size_t i = 0; i < trace->callbacks_applied; i++)
			fast_exit_undo(trace, (int)i);
	}
	if (target->generation != note->values[1]) {
		struct discovery *fresh = discovery_new(trace->plan, target->process, NULL);

		if (fresh) {
			discovery_free(target->discovery);
			target->discovery = fresh;
		}
		target->generation = note->values[1];
		target->main_thread_left = target->dropped_probes = false;
		uprobes_detach(trace, target);
	}
	target->code_changed = true;
	target->ran_unprobed |= !note->held;
}

void targets_on_exit(struct cbt_trace *trace, const struct note *note)
{
	struct target *target = targets_find(trace, (pid_t)note->pid);
	uint32_t tgid = note->values[0];

	if (target)
		target->exited = true;
	else
		bpf_map_delete_elem(trace->kernel->maps.processes, &tgid);
}

static size_t count_live_mappings(const struct process *process)
{
	size_t count = 0;

	VEC_EACH(mapping, &process->mappings)
		count += !mapping->gone;
	return count;
}

void target_catch_up(struct cbt_trace *trace, struct target *target)
{
	struct cbt_error error;

	if (!target->code_changed)
		return;
	target->code_changed = false;
	target->code_size = process_code_size(target->process);
	if (process_refresh(target->process, NULL) || !count_live_mappings(target->process))
		return;
	trace->sites_changed = true;
	landings_forget(trace, target);
	if (discovery_add_modules(target->discovery, &error)) {
		trace_notice(trace, CBT_NOTICE_WARNING, "%s", error.message);
		trace->lost[LOST_PROBES]++;
	}
}

struct leftovers {
	uint32_t tgid;
	VEC(uint32_t) tids;
};

static void note_leftover(void *context, uint32_t tid, const struct thread *thread)
{
	struct leftovers *leftovers = context;
	uint32_t *slot = thread->tgid == leftovers->tgid ? VEC_ADD(&leftovers->tids) : NULL;

	if (slot)
		*slot = tid;
}

static void forget_in_kernel(struct cbt_trace *trace, struct target *target)
{
	struct leftovers leftovers = { .tgid = target->tgid };
	struct kernel *kernel = trace->kernel;

	open_frames_collect(trace, target->tgid);
	threads_each(trace, note_leftover, &leftovers);
	VEC_EACH(tid, &leftovers.tids) {
		int entries = !bpf_map_delete_elem(kernel->maps.threads, tid) +
			      !bpf_map_delete_elem(kernel->maps.choices, tid);

		INCREASE(kernel->state->thread_filter[*tid % THREAD_FILTER_SIZE], -entries);
	}
	VEC_FREE(&leftovers.tids);
	landings_forget(trace, target);
	bpf_map_delete_elem(kernel->maps.processes, &target->tgid);
	target->tgid = 0;
}

static void free_target(struct cbt_trace *trace, struct target *target)
{
	uprobes_detach(trace, target);
	discovery_free(target->discovery);
	process_close(target->process);
	free(target);
}

/* The kernel ties a process's probes to one thread: the main one, while that lives. */
static void admit_dropped_probes(struct cbt_trace *trace, struct target *target)
{
	if (trace->kernel->wishes.batched_probes || !target->tied_to_main_thread ||
	    target->dropped_probes)
		return;
	target->dropped_probes = true;
	trace_notice(trace, CBT_NOTICE_WARNING,
		     "the main thread of %s exited, and this kernel dropped the probes with it: "
		     "calls were missed until they were back",
		     target->process->comm);
	trace->lost[LOST_PROBES]++;
}

void targets_on_main_exit(struct cbt_trace *trace, const struct note *note)
{
	struct target *target = targets_find(trace, (pid_t)note->pid);

	if (target && target->links.count)
		admit_dropped_probes(trace, target);
}

static void follow_main_thread(struct cbt_trace *trace, struct target *target)
{
	pid_t live;

	if (target->main_thread_left || !target->links.count)
		return;
	live = process_live_tid(target->process);
	if (live < 0 || live == target->process->pid)
		return;
	target->main_thread_left = true;
	admit_dropped_probes(trace, target);
	if (!target->dropped_probes)
		return;
	uprobes_detach(trace, target);
	trace->sites_changed = true;
	apply_plan_or_warn(trace);
	if (!target->has_failed_probes)
		trace_notice(trace, CBT_NOTICE_INFO, "the probes in %s are back",
			     target->process->comm);
}

void targets_tick(struct cbt_trace *trace)
{
	bool threads_changed =
		trace->thread_changes_seen != LOAD(trace->kernel->state->thread_changes);

	trace->thread_changes_seen = LOAD(trace->kernel->state->thread_changes);
	for (size_t i = 0; i < trace->targets.count; i++) {
		struct target *target = trace->targets.items[i];

		/* A tick later, so that all of its threads have passed the exit hook. */
		if (target->exited && target->tgid && target->ticks_since_exit++) {
			forget_in_kernel(trace, target);
			if (i) {
				free_target(trace, target);
				trace->targets.items[i--] =
					trace->targets.items[--trace->targets.count];
			}
		} else if (!target->exited) {
			if (threads_changed || target->dropped_probes ||
			    trace->ticks % TICKS_PER_SECOND == 0)
				follow_main_thread(trace, target);
			if ((!trace->kernel->wishes.settings.sees_syscalls ||
			     trace->skipped_syscalls) &&
			    target->code_size != process_code_size(target->process)) {
				INCREASE(trace->kernel->state
						 ->epochs[target->tgid % PROCESS_FILTER_SIZE],
					 1);
				target->code_changed = target->ran_unprobed = true;
			}
		}
	}
}

void targets_free(struct cbt_trace *trace)
{
	VEC_EACH(target, &trace->targets)
		free_target(trace, *target);
	VEC_FREE(&trace->targets);
}
