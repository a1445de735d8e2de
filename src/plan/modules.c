#include "plan/modules.h"

#include "plan/audits.h"
#include "plan/match.h"
#include "plan/names.h"

static void add_if_fresh(struct plan *plan, struct table *seen, struct module *module,
			 struct modules *fresh)
{
	const uintptr_t key = (uintptr_t)module;
	struct module **entry, **added;

	if (!module || module_fd(module) < 0 || table_find(seen, &key, sizeof(key)))
		return;
	entry = plan_allocated(plan, table_get(seen, &key, sizeof(key), sizeof(key)));
	added = plan_allocated(plan, VEC_ADD(&fresh->list));
	if (entry)
		*entry = module;
	if (added)
		*added = module;
}

void modules_find_fresh(struct plan *plan, struct table *seen, const struct process *process,
			struct modules *fresh)
{
	add_if_fresh(plan, seen, process->executable, fresh);
	VEC_EACH(mapping, &process->mappings)
		if (!mapping->gone)
			add_if_fresh(plan, seen, mapping->module, fresh);
}

int modules_match(struct plan *plan, const struct process *process, struct modules *fresh,
		  struct cbt_error *error)
{
	int result = 0;

	modules_find_fresh(plan, &plan->modules, process, fresh);
	/* These modules do not come again, so one spec's failure must not stop the rest. */
	VEC_EACH(match, &plan->matches)
		if (match_add_modules(plan, match, process, fresh, result ? NULL : error))
			result = -1;
	if (plan->options->exit_method == EXIT_URETPROBE && process_has_seccomp_filter(process))
		plan_note(plan, true,
			  "%s has a seccomp filter, which can kill it at a uretprobe: "
			  "--exit=auto is safe",
			  process->comm);
	return result;
}

void modules_finish(struct plan *plan, struct modules *fresh)
{
	VEC_EACH(module, &fresh->list) {
		audits_add_module(plan, *module);
		module_forget_functions(*module);
	}
	VEC_FREE(&fresh->list);
}

/* Remembered, since a build starts one large program thousands of times, and waits for us. */
uint64_t modules_find_function(struct plan *plan, struct module *module, const char *name)
{
	const uintptr_t key[] = { (uintptr_t)module, (uintptr_t)name };
	uint64_t *address = table_find(&plan->symbols, key, sizeof(key));
	const struct symbol *symbol;

	if (address)
		return *address;
	address =
		plan_allocated(plan, table_get(&plan->symbols, key, sizeof(key), sizeof(*address)));
	symbol = address ? find_function(module, name) : NULL;
	if (!symbol)
		return 0;
	return *address = symbol->address;
}
