#include "session/unwinder.h"

#include "binary/module_set.h"
#include "discover/plugins/search.h"
#include "kernel/stack_cache.h"

/* Modules stay open to the end, and other processes could bring new ones all night. */
#define MOST_MODULES_FOR_STRANGERS 1024
#define STRANGER_LIFETIME_NS (10 * SECOND) /* its id may be another process's by then */
#define REFRESH_PAUSE_NS (100 * MILLISECOND)

static struct kernel *kernel_of(void *unwinder)
{
	return ((struct unwinder *)unwinder)->services->kernel;
}

static bool write_steps(void *unwinder, uint32_t first, const struct step *steps, uint32_t count)
{
	return kernel_write_steps(kernel_of(unwinder), first, steps, count);
}

static bool add_branch(void *unwinder, const struct branch_key *key, uint32_t step)
{
	return kernel_add_branch(kernel_of(unwinder), key, step);
}

static void remove_branch(void *unwinder, const struct branch_key *key)
{
	kernel_remove_branch(kernel_of(unwinder), key);
}

static void start_epochs(void *unwinder)
{
	kernel_start_epoch(kernel_of(unwinder), NONE);
}

static void set_large_frame(void *unwinder, const struct large_frame_key *key, uint32_t size)
{
	kernel_set_large_frame(kernel_of(unwinder), key, size);
}

static void remove_large_frame(void *unwinder, const struct large_frame_key *key)
{
	kernel_remove_large_frame(kernel_of(unwinder), key);
}

void unwinder_init(struct unwinder *unwinder, struct follower *follower)
{
	static const struct stack_cache_writer writer = { write_steps, add_branch, remove_branch,
							  start_epochs };
	static const struct large_frame_writer frame_writer = { set_large_frame,
								remove_large_frame };

	unwinder->services = follower->services;
	unwinder->follower = follower;
	unwinder->cache = (struct stack_cache){ &writer, unwinder, .capacity = MAX_STEPS };
	unwinder->large_frames =
		(struct large_frames){ &frame_writer, unwinder, .capacity = MAX_LARGE_FRAME_KEYS };
}

void unwinder_free(struct unwinder *unwinder)
{
	for (size_t i = 0; i < STRANGERS; i++)
		if (unwinder->strangers[i].process)
			process_close(unwinder->strangers[i].process);
	stack_cache_free(&unwinder->cache);
	large_frames_free(&unwinder->large_frames);
}

static struct process *open_stranger(struct unwinder *unwinder, pid_t pid)
{
	struct stranger *strangers = unwinder->strangers, *chosen = strangers;
	struct module_set *modules = unwinder->services->modules;
	uint64_t now = now_ns();

	for (size_t i = 0; i < STRANGERS; i++) {
		if (strangers[i].process && strangers[i].process->pid == pid &&
		    now - strangers[i].opened_at < STRANGER_LIFETIME_NS)
			return strangers[i].process;
		if (strangers[i].opened_at < chosen->opened_at)
			chosen = &strangers[i];
	}
	if (module_set_count(modules) > MOST_MODULES_FOR_STRANGERS)
		return NULL;
	if (chosen->process)
		process_close(chosen->process);
	*chosen = (struct stranger){ pid ? process_open(pid, modules, NULL) : NULL, now };
	return chosen->process;
}

static void unwind_in(struct unwinder *unwinder, const struct process *process,
		      const struct stack_end_record *record)
{
	stacks_unwind(collector_stacks(unwinder->services->collector), record,
		      stack_cache_prefix(&unwinder->cache, record), process, &unwinder->stack);
}

static void unwind_target(struct unwinder *unwinder, struct target *target,
			  const struct stack_end_record *record)
{
	follow_catch_up(unwinder->follower, target);
	unwind_in(unwinder, target->process, record);
	if (unwinder->stack.unknown_code && now_ns() - unwinder->refreshed_at > REFRESH_PAUSE_NS) {
		unwinder->refreshed_at = now_ns();
		target->code_changed = true;
		follow_catch_up(unwinder->follower, target);
		unwind_in(unwinder, target->process, record);
	}
}

void unwinder_end_copy(struct unwinder *unwinder, const struct stack_end_record *record)
{
	struct collector *collector = unwinder->services->collector;
	struct target *target = targets_find(unwinder->follower->targets, record->header.pid);
	const struct process *stranger =
		target ? NULL : open_stranger(unwinder, (pid_t)record->header.pid);
	const struct unwound_stack *stack = target || stranger ? &unwinder->stack : NULL;
	uint32_t id;
	bool cut;

	if (target)
		unwind_target(unwinder, target, record);
	else if (stranger)
		unwind_in(unwinder, stranger, record);
	if (stranger)
		plugins_name_stack(unwinder->services->plan, stranger, stack);
	id = stacks_end_copy(collector_stacks(collector), record, stack);
	cut = stack && stack->has_gap && record->partial;
	collector_add_loss(collector, LOST_OUTER_FRAMES, cut && !record->of_bystander);
	if (!stack || (target && target->exited))
		return;
	if (!kernel_options(kernel_of(unwinder))->settings.whole_stacks)
		large_frames_learn(&unwinder->large_frames, record->tgid, stack);
	/* Nothing tells us when a stranger's code changes, so its stacks are never taught. */
	if (target && cut)
		stack_cache_teach_cut(&unwinder->cache, record, stack, now_ns());
	else if (target && id)
		stack_cache_teach(&unwinder->cache, record, stack, id, now_ns());
}
