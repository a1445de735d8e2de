#include "session/targets.h"

struct target *targets_add(struct targets *targets, struct plan *plan, struct module_set *modules,
			   pid_t pid, struct cbt_error *error)
{
	struct target *target = calloc(1, sizeof(*target));

	if (!target) {
		fail_memory(error);
		return NULL;
	}
	target->process = process_open(pid, modules, error);
	target->discovery = target->process ? discovery_new(plan, target->process, error) : NULL;
	if (target->discovery && VEC_APPEND(targets, &target, 1))
		return target;
	if (target->discovery)
		fail_memory(error);
	target_free(target);
	return NULL;
}

void targets_remove(struct targets *targets, struct target *target)
{
	if (!target)
		return;
	VEC_KEEP(other, targets, *other != target);
	discovery_free(target->discovery);
	target->discovery = NULL;
}

void target_free(struct target *target)
{
	if (!target)
		return;
	discovery_free(target->discovery);
	if (target->process)
		process_close(target->process);
	free(target);
}

struct target *targets_find(const struct targets *targets, uint32_t pid)
{
	for (size_t i = targets->count; i--;)
		if (targets->items[i]->process->pid == (pid_t)pid)
			return targets->items[i];
	return NULL;
}
