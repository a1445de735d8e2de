#include "session/follow.h"

#include "kernel/processes.h"
#include "kernel/stack_cache.h"
#include "process/threads.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* A new thread gets its name and policy a moment after it starts. */
#define RECHECK_TICKS 3
#define SPARE_DESCRIPTORS 8

static void note_name(struct follower *follower, const struct target *target)
{
	const struct process *process = target->process;

	roster_set_process(collector_roster(follower->services->collector), process->pid,
			   process->comm,
			   process->executable ? module_name(process->executable) : NULL);
}

int follow_start(struct follower *follower, struct target *target, struct cbt_error *error)
{
	target->tgid = kernel_add_process(follower->services->kernel, target->process->pid, error);
	if (!target->tgid)
		return -1;
	note_name(follower, target);
	/* BPF sees an exit only from now on. */
	return process_live_tid(target->process) < 0
		       ? fail(error, "process %d has exited", target->process->pid)
		       : 0;
}

void follow_process(struct follower *follower, pid_t pid)
{
	const struct services *services = follower->services;
	struct target *target = targets_find(follower->targets, pid);

	if ((target && !target->exited) || pid == getpid())
		return;
	target = targets_add(follower->targets, services->plan, services->modules, pid, NULL);
	if (!target || follow_start(follower, target, NULL)) {
		targets_remove(follower->targets, target);
		target_free(target);
		return;
	}
	target->code_changed = true;
	fast_exit_undo_all(follower->fast_exits);
}

static void note_exit(struct follower *follower, struct target *target)
{
	target->exited = true;
	roster_process_left(collector_roster(follower->services->collector), target->process->pid,
			    now_ns());
	watcher_forget(follower->watcher, target);
	uprobes_forget(follower->uprobes, target);
	return_sites_forget(follower->fast_exits->return_sites, target);
}

static bool read_entry(struct follower *follower, uint32_t tgid, uint32_t serial,
		       struct process_entry *entry)
{
	return kernel_read_process(follower->services->kernel, tgid, entry) &&
	       entry->serial == serial;
}

static struct target *join(struct follower *follower, const struct code_record *record)
{
	const struct services *services = follower->services;
	struct target *target = targets_add(follower->targets, services->plan, services->modules,
					    (pid_t)record->header.pid, NULL);
	struct process_entry entry;
	/* Asked afterwards, so that what we opened is no stranger that has inherited the id. */
	bool is_alive = read_entry(follower, record->tgid, record->serial, &entry);

	if (!target || !is_alive) {
		collector_add_loss(services->collector, LOST_PROCESSES,
				   is_alive && record->header.stop);
		targets_remove(follower->targets, target);
		target_free(target);
		return NULL;
	}
	target->tgid = record->tgid;
	target->serial = record->serial;
	target->generation = record->generation;
	note_name(follower, target);
	fast_exit_undo_all(follower->fast_exits);
	return target;
}

static void start_over(struct follower *follower, struct target *target, uint32_t generation)
{
	struct discovery *fresh = discovery_new(follower->services->plan, target->process, NULL);

	if (fresh) {
		discovery_free(target->discovery);
		target->discovery = fresh;
	}
	target->generation = generation;
	watcher_forget(follower->watcher, target);
	uprobes_forget(follower->uprobes, target);
}

void follow_code(struct follower *follower, const struct code_record *record)
{
	struct target *target = targets_find(follower->targets, record->header.pid);

	follower->has_opened = true;
	if (!target || target->serial != record->serial) {
		if (target && !target->exited)
			note_exit(follower, target);
		target = join(follower, record);
	}
	if (!target || target->exited)
		return;
	if (target->generation < record->generation)
		start_over(follower, target, record->generation);
	target->code_changed = true;
	target->ran_unprobed |= !record->header.stop && !record->needs_no_probes;
}

static bool has_code(const struct process *process)
{
	VEC_EACH(mapping, &process->mappings)
		if (!mapping->gone)
			return true;
	return false;
}

void follow_catch_up(struct follower *follower, struct target *target)
{
	struct cbt_error error;

	if (!target->code_changed || target->exited)
		return;
	target->code_changed = false;
	follower->has_opened = true;
	target->code_size = process_code_size(target->process);
	if (process_refresh(target->process, NULL) || !has_code(target->process))
		return;
	note_name(follower, target);
	target->probes_changed = true;
	return_sites_forget(follower->fast_exits->return_sites, target);
	if (discovery_add_modules(target->discovery, &error))
		admit_failed_probe(follower->services, &error);
}

void follow_check_descriptors(struct follower *follower)
{
	int spares[SPARE_DESCRIPTORS], count = 0;
	struct cbt_error error;

	if (!follower->has_opened)
		return;
	follower->has_opened = false;
	while (count < SPARE_DESCRIPTORS && (spares[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	if (count < SPARE_DESCRIPTORS) {
		fail(&error, "cannot open more files (%m), so new processes and libraries may go "
			     "unprobed: raise the limit with ulimit -n");
		admit_failed_probe(follower->services, &error);
	}
	while (count)
		close(spares[--count]);
}

void follow_exits(struct follower *follower)
{
	uint32_t changes = kernel_thread_changes(follower->services->kernel);
	struct process_entry entry;

	if (changes == follower->thread_changes)
		return;
	follower->thread_changes = changes;
	EACH_LIVE_TARGET(target, follower->targets) {
		if (!read_entry(follower, target->tgid, target->serial, &entry)) {
			note_exit(follower, target);
		} else if (entry.generation != target->generation) {
			/* The record of its exec is unread yet, or has found the ring full. */
			start_over(follower, target, entry.generation);
			target->code_changed = true;
			target->ran_unprobed |=
				!kernel_options(follower->services->kernel)->settings.holds;
		} else if (entry.thread_changes != target->thread_changes) {
			target->thread_changes = entry.thread_changes;
			target->ticks_to_recheck = RECHECK_TICKS;
			watcher_note_thread_change(follower->watcher, target);
		}
	}
}

static void look_at_threads(struct follower *follower, struct target *target)
{
	const struct services *services = follower->services;
	struct cbt_error error;

	uprobes_check_main_thread(follower->uprobes, target, false);
	if (!services->needs.threads && !services->needs.waits)
		return;
	if (discovery_add_threads(target->discovery, &error))
		notify(services->notices, CBT_NOTICE_WARNING, "%s", error.message);
	target->probes_changed = true;
}

void follow_tick(struct follower *follower, bool polls_code)
{
	struct targets *targets = follower->targets;

	follow_exits(follower);
	for (size_t i = targets->count; i--;) {
		struct target *target = targets->items[i];

		/* A tick later: its last records and samples need its mappings. */
		if (target->exited && target->ticks_since_exit++) {
			targets_remove(targets, target);
			if (target != follower->kept)
				target_free(target);
		}
	}
	EACH_LIVE_TARGET(target, targets) {
		if (target->ticks++ % TICKS_PER_SECOND == 0 || target->ticks_to_recheck)
			look_at_threads(follower, target);
		discovery_tick(target->discovery);
		if (target->ticks_to_recheck)
			target->ticks_to_recheck--;
		if (polls_code && target->code_size != process_code_size(target->process)) {
			kernel_start_epoch(follower->services->kernel, target->tgid);
			target->code_changed = target->ran_unprobed = true;
		}
	}
}
