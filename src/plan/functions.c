#include "plan/functions.h"

#include "plan/names.h"

#include <inttypes.h>

int probe_at_entry(struct probe *probe, enum probe_role role, struct module *module,
		   uint64_t function, struct cbt_error *error)
{
	bool audited = role == PROBE_ALLOC || role == PROBE_LOCK;

	*probe = (struct probe){ .role = role, .module = module, .callback = NO_CALLBACK };
	return sites_find_entry(module, function, audited ? ENTRY_TO_COUNT : ENTRY_OF_WHOLE_CALL,
				&probe->site, error);
}

int probe_take_arguments(struct probe *probe, const struct callback *callback,
			 struct cbt_error *error)
{
	const struct arg_choice choices[] = { callback->key, callback->client, callback->bytes };

	for (size_t i = 0; i < PROBE_ARGS; i++) {
		if (!choices[i].wanted || choices[i].is_result)
			continue;
		probe->args[i] = sites_argument(probe->module, &probe->site, choices[i].index);
		if (probe->args[i].place == ARG_NONE)
			return fail(error, "arg%u cannot be read here: choose an earlier one",
				    choices[i].index);
		probe->args[i].size = choices[i].size;
		probe->args[i].is_signed = choices[i].is_signed;
	}
	return 0;
}

static int complete(struct plan *plan, int index, const struct callback *more,
		    struct cbt_error *error)
{
	struct callback *callback = &plan->callbacks.items[index];
	size_t entry = plan->state->origins.items[index].entry_probe;

	if ((size_t)index < plan->state->first_new_callback)
		return index;
	if (!callback->period_ns)
		callback->period_ns = more->period_ns;
	if (!callback->deadline_ns && callback->deadline_share == 0) {
		callback->deadline_ns = more->deadline_ns;
		callback->deadline_share = more->deadline_share;
	}
	if (!callback->key.wanted) {
		callback->key = more->key;
		callback->scheme = more->scheme;
	}
	if (!callback->client.wanted)
		callback->client = more->client;
	if (!callback->bytes.wanted)
		callback->bytes = more->bytes;
	callback->never_periodic |= more->never_periodic;
	return probe_take_arguments(&plan->probes.items[entry], callback, error) ? -1 : index;
}

static int find_exits(const struct plan *plan, const struct callback *callback,
		      struct exit_sites *exits, struct cbt_error *error)
{
	if (plan->state->options->exit_method != EXIT_URETPROBE)
		return sites_find_exits(callback->module, callback->address, exits, error);
	if (module_is_go(callback->module))
		return fail(error, "a uretprobe would crash a Go program, whose stacks move: "
				   "use --exit=auto");
	/* Only to learn of tail jumps: a uretprobe needs no exit sites. */
	if (sites_find_exits(callback->module, callback->address, exits, NULL))
		exits->tail_jumps = true;
	VEC_FREE(&exits->returns);
	exits->leaves_unseen = false;
	return 0;
}

static int add_with_sites(struct plan *plan, const struct callback *callback, struct probe *entry,
			  const struct exit_sites *exits, struct cbt_error *error)
{
	struct callback added = *callback;
	int index;

	/* All or nothing: an entry without its exits would leave calls open. */
	if (plan->probes.count + 1 + exits->returns.count > PLAN_MAX_PROBES)
		return fail(error, "that takes more than %d probes: narrow the specs",
			    PLAN_MAX_PROBES);
	added.kind = CALLBACK_FUNCTION;
	added.tail_jumps = exits->tail_jumps;
	added.leaves_unseen = exits->leaves_unseen;
	index = plan_add_callback(plan, &added, error);
	if (index < 0)
		return -1;
	entry->callback = index;
	plan->state->origins.items[index].entry_probe = plan->probes.count;
	if (plan_add_probe(plan, entry, error))
		return -1;
	VEC_EACH(address, &exits->returns) {
		const struct probe probe = { .role = PROBE_RETURN,
					     .module = callback->module,
					     .site.address = *address,
					     .callback = index };

		if (plan_add_probe(plan, &probe, error))
			return -1;
	}
	return index;
}

int functions_add(struct plan *plan, const struct callback *callback, struct cbt_error *error)
{
	const uint64_t key[] = { (uintptr_t)callback->module, callback->address };
	int *known = table_find(&plan->state->functions, key, sizeof(key));
	struct exit_sites exits = { 0 };
	struct probe entry;
	int index = -1;

	if (known)
		return complete(plan, *known, callback, error);
	if (!probe_at_entry(&entry, PROBE_ENTER, callback->module, callback->address, error) &&
	    !probe_take_arguments(&entry, callback, error) &&
	    !find_exits(plan, callback, &exits, error))
		index = add_with_sites(plan, callback, &entry, &exits, error);
	VEC_FREE(&exits.returns);
	if (index < 0)
		return -1;
	known = plan_allocated(plan,
			       table_get(&plan->state->functions, key, sizeof(key), sizeof(int)));
	if (known)
		*known = index;
	return index;
}

struct code_address function_in_memory(const struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(process, address);
	uint64_t start, size;

	if (mapping && !mapping->gone && mapping->module && module_fd(mapping->module) >= 0 &&
	    module_function_bounds(mapping->module, address - mapping->bias, &start, &size) &&
	    start == address - mapping->bias)
		return (struct code_address){ mapping->module, start, 0 };
	return (struct code_address){ 0 };
}

char *function_title(struct code_address function, const char *prefix)
{
	const struct symbol *symbol = find_function_at(function.module, function.address);
	char *title;

	if (symbol)
		return symbol_title(symbol, false);
	return asprintf(&title, "%s0x%" PRIx64, prefix, function.address) < 0 ? NULL : title;
}

void functions_add_found(struct plan *plan, const struct framework *framework,
			 struct code_address function, struct callback settings)
{
	size_t known = plan->callbacks.count;
	const struct symbol *symbol;
	struct cbt_error error;
	int index;

	/* One framework often runs on another; neither's callback is the application's. */
	if (!function.module || framework_of_module(function.module))
		return;
	symbol = find_function_at(function.module, function.address);
	if (symbol && symbol_part(symbol) == PART_COLD)
		return;
	settings.module = function.module;
	settings.address = function.address;
	settings.optional = true;
	settings.name = plan_allocated(plan, function_title(function, "callback@"));
	if (!settings.name)
		return;
	index = functions_add(plan, &settings, &error);
	if (index < 0)
		plan_note(plan, true, "the %s callback %s in %s is not timed: %s", framework->title,
			  settings.name, module_name(function.module), error.message);
	else
		plan->state->origins.items[index].framework = framework;
	if (plan->state->started && plan->callbacks.count > known)
		plan_note(plan, false, "following %s in %s, the %s callback", settings.name,
			  module_name(function.module), framework->title);
	plan->state->served |= framework_bit(framework);
	free(settings.name);
}
