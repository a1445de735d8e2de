#include "frameworks/hooks.h"

#include "plan/modules.h"

#include <string.h>

/* A call whose return we miss stays open, until this many later ones push it out. */
#define MAX_OPEN_CALLS 256

struct placed_hook {
	struct framework_use *use;
	const struct hook *hook;
	bool is_exit;
	unsigned hits;
};

static enum probe_role role_of(const struct hook *hook)
{
	return hook->on_caller ? PROBE_WATCH_STACK : PROBE_WATCH_ARGS;
}

void hooks_add_needs(const struct framework *framework, struct plan_needs *needs)
{
	for (const struct hook *hook = framework->hooks; hook && hook->function; hook++) {
		needs_add_role(needs, role_of(hook));
		use_add_needs(needs);
	}
}

/* Processes share the probe. False if this one had it already, or there is no room. */
static bool add_probe(struct hooks *hooks, const struct probe *probe, struct placed_hook wanted)
{
	struct plan *plan = wanted.use->plan;
	struct placed_hook *placed;
	size_t index;

	if (plan_add_probe(plan, probe, NULL))
		return false;
	index = (size_t)plan_find_probe(plan, probe);
	if (table_find(&hooks->placed, &index, sizeof(index)))
		return false;
	placed = plan_allocated(plan,
				table_get(&hooks->placed, &index, sizeof(index), sizeof(*placed)));
	if (placed)
		*placed = wanted;
	return placed != NULL;
}

static void place(struct hooks *hooks, struct framework_use *use, const struct hook *hook,
		  struct module *library)
{
	uint64_t function = modules_find_function(use->plan, library, hook->function);
	struct exit_sites exits = { 0 };
	struct probe probe;

	if (!function || probe_at_entry(&probe, role_of(hook), library, function, NULL))
		return;
	probe.name = hook->function;
	probe.only_tells = hook->only_tells;
	for (size_t i = 0; i < PROBE_ARGS; i++)
		probe.args[i] = sites_argument(library, &probe.site, hook->arguments[i]);
	if (add_probe(hooks, &probe, (struct placed_hook){ .use = use, .hook = hook }) &&
	    hook->on_return && !sites_find_exits(library, function, &exits, NULL))
		VEC_EACH(address, &exits.returns) {
			const struct probe exit = { .role = PROBE_WATCH_ARGS,
						    .module = library,
						    .site.address = *address,
						    .callback = NO_CALLBACK,
						    .name = hook->function,
						    .args = { sites_result(library) },
						    .only_tells = hook->only_tells };

			add_probe(hooks, &exit, (struct placed_hook){ use, hook, true, 0 });
		}
	VEC_FREE(&exits.returns);
}

void hooks_place(struct hooks *hooks, struct framework_use *use, bool busy)
{
	if (use->plan->options->passive)
		return;
	VEC_EACH(mapping, &use->process->mappings) {
		if (mapping->gone || !use_is_provided_by(use, mapping->module))
			continue;
		for (const struct hook *hook = use->framework->hooks; hook && hook->function;
		     hook++)
			if (hook->is_busy == busy)
				place(hooks, use, hook, mapping->module);
	}
}

void hooks_free(struct hooks *hooks)
{
	table_free(&hooks->placed);
	table_free(&hooks->open_calls);
}

static struct placed_hook *find_wanted(const struct hooks *hooks, size_t probe)
{
	struct placed_hook *placed = table_find(&hooks->placed, &probe, sizeof(probe));

	return placed && (!placed->hook->is_busy || placed->hits < MAX_HOOK_HITS) ? placed : NULL;
}

bool hooks_want_probe(const struct hooks *hooks, size_t probe)
{
	return find_wanted(hooks, probe) != NULL;
}

static void pair_with_return(struct hooks *hooks, const struct placed_hook *placed, pid_t tid,
			     const uint64_t args[PROBE_ARGS])
{
	const uint64_t key[] = { (uint64_t)tid, (uintptr_t)placed->hook };
	const size_t size = PROBE_ARGS * sizeof(*args);
	struct table *calls = &hooks->open_calls;
	uint64_t *at_entry;

	if (placed->is_exit) {
		at_entry = table_find(calls, key, sizeof(key));
		if (!at_entry)
			return;
		placed->hook->on_return(placed->use, at_entry, args[0]);
		table_remove(calls, at_entry);
		return;
	}
	if (calls->count == MAX_OPEN_CALLS)
		table_remove(calls, table_next(calls, NULL));
	at_entry = plan_allocated(placed->use->plan, table_get(calls, key, sizeof(key), size));
	if (at_entry)
		memcpy(at_entry, args, size);
}

void hooks_saw_arguments(struct hooks *hooks, size_t probe, pid_t tid,
			 const uint64_t args[PROBE_ARGS])
{
	struct placed_hook *placed = find_wanted(hooks, probe);

	if (!placed)
		return;
	placed->hits++;
	if (placed->hook->on_return)
		pair_with_return(hooks, placed, tid, args);
	else if (placed->hook->on_call)
		placed->hook->on_call(placed->use, args);
}

void hooks_saw_caller(struct hooks *hooks, size_t probe, struct code_address caller)
{
	struct placed_hook *placed = find_wanted(hooks, probe);

	if (!placed)
		return;
	placed->hits++;
	if (caller.module && placed->hook->on_caller)
		placed->hook->on_caller(placed->use, caller);
}
