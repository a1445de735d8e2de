#include "session/unwinder.h"

#include "binary/module_set.h"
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

void unwinder_init(struct unwinder *unwinder, struct follower *follower)
{
	static const struct stack_cache_writer writer = { write_steps, add_branch, remove_branch,
							  start_epochs };

	unwinder->services = follower->services;
	unwinder->follower = follower;
	unwinder->cache = (struct stack_cache){ &writer, unwinder, .capacity = MAX_STEPS };
}

void unwinder_free(struct unwinder *unwinder)
{
	for (size_t i = 0; i < STRANGERS; i++)
		if (unwinder->strangers[i].process)
			process_close(unwinder->strangers[i].process);
	stack_cache_free(&unwinder->cache);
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

static void unwind_target(struct unwinder *unwinder, struct target *target,
			  const struct stack_end_record *record)
{
	struct stacks *stacks = collector_stacks(unwinder->services->collector);
	uint32_t id;

	follow_catch_up(unwinder->follower, target);
	stacks_unwind(stacks, record, &target->process->mappings, &unwinder->stack);
	if (unwinder->stack.unknown_code && now_ns() - unwinder->refreshed_at > REFRESH_PAUSE_NS) {
		unwinder->refreshed_at = now_ns();
		target->code_changed = true;
		follow_catch_up(unwinder->follower, target);
		stacks_unwind(stacks, record, &target->process->mappings, &unwinder->stack);
	}
	id = stacks_end_copy(stacks, record, &unwinder->stack);
	if (id && !target->exited)
		stack_cache_teach(&unwinder->cache, record, &unwinder->stack, id, now_ns());
}

void unwinder_end_copy(struct unwinder *unwinder, const struct stack_end_record *record)
{
	struct stacks *stacks = collector_stacks(unwinder->services->collector);
	struct target *target = targets_find(unwinder->follower->targets, record->header.pid);
	const struct process *stranger;

	if (target) {
		unwind_target(unwinder, target, record);
		return;
	}
	stranger = open_stranger(unwinder, (pid_t)record->header.pid);
	if (stranger)
		stacks_unwind(stacks, record, &stranger->mappings, &unwinder->stack);
	stacks_end_copy(stacks, record, stranger ? &unwinder->stack : NULL);
}
