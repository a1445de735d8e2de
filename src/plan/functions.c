#include "plan/functions.h"

#include "binary/last_branches.h"
#include "plan/names.h"

#include <inttypes.h>

struct timed_function {
	int callback;
	size_t entry_probe;
};

static int complete(struct plan *plan, const struct timed_function *function,
		    const struct callback *more, struct cbt_error *error)
{
	int index = function->callback;
	struct callback *callback = &plan->callbacks.items[index];
	struct probe *entry = &plan->probes.items[function->entry_probe];

	if ((size_t)index < plan->committed || more->stage.call)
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
	if (!callback->instance.wanted) {
		callback->instance = more->instance;
		callback->name_instance = more->name_instance;
		callback->period_of_name = more->period_of_name;
	}
	callback->is_plugin |= more->is_plugin && !callback->instance.index;
	callback->never_periodic |= more->never_periodic;
	return probe_take_arguments(entry, callback, error) ? -1 : index;
}

static int find_exits(const struct plan *plan, const struct callback *callback,
		      struct exit_sites *exits, struct cbt_error *error)
{
	if (plan->options->exit_method != EXIT_URETPROBE)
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

/* A pad's functions end in one test, for GStreamer's tracers. Others may pass many in vain. */
static bool leaves_by_branches(const struct plan *plan, const struct callback *callback,
			       const struct probe *entry, struct last_branches *branches)
{
	if (!callback->stage.call || callback->stage.call > CALL_PULL ||
	    plan->options->exit_method != EXIT_AUTO ||
	    !sites_find_last_branches(callback->module, callback->address, branches))
		return false;
	for (size_t i = 0; i < branches->count; i++)
		if (branches->places[i].address == entry->site.address)
			return false;
	return true;
}

static int add_exit(struct plan *plan, int callback, struct entry_site site,
		    struct cbt_error *error)
{
	const struct probe probe = { PROBE_RETURN, plan->callbacks.items[callback].module, site,
				     .callback = callback };

	return plan_add_probe(plan, &probe, error);
}

static int add_with_sites(struct plan *plan, const struct callback *callback, struct probe *entry,
			  struct exit_sites *exits, struct cbt_error *error)
{
	struct callback added = *callback;
	struct last_branches branches;
	int index;

	added.leaves_by_branches = leaves_by_branches(plan, callback, entry, &branches);
	if (added.leaves_by_branches)
		exits->returns.count = 0;
	else
		branches.count = 0;
	/* All or nothing: an entry without its exits would leave calls open. */
	if (!plan_has_room(plan, 1 + branches.count + exits->returns.count, error))
		return -1;
	added.kind = CALLBACK_FUNCTION;
	added.tail_jumps = exits->tail_jumps;
	added.leaves_unseen = exits->leaves_unseen;
	index = plan_add_callback(plan, &added, error);
	if (index < 0)
		return -1;
	entry->callback = index;
	if (plan_add_probe(plan, entry, error))
		return -1;
	for (size_t i = 0; i < branches.count; i++)
		if (add_exit(plan, index, branches.places[i], error))
			return -1;
	VEC_EACH(address, &exits->returns)
		if (add_exit(plan, index, (struct entry_site){ .address = *address }, error))
			return -1;
	return index;
}

int functions_add(struct plan *plan, const struct callback *callback, struct cbt_error *error)
{
	const uint64_t key[] = { (uintptr_t)callback->module, callback->address };
	struct timed_function *known = table_find(&plan->functions, key, sizeof(key));
	struct exit_sites exits = { 0 };
	size_t entry_probe = plan->probes.count;
	struct probe entry;
	int index = -1;

	if (known)
		return complete(plan, known, callback, error);
	if (!probe_at_entry(&entry, PROBE_ENTER, callback->module, callback->address, error) &&
	    !probe_take_arguments(&entry, callback, error) &&
	    !find_exits(plan, callback, &exits, error))
		index = add_with_sites(plan, callback, &entry, &exits, error);
	VEC_FREE(&exits.returns);
	if (index < 0)
		return -1;
	known = plan_allocated(plan, table_get(&plan->functions, key, sizeof(key), sizeof(*known)));
	if (known)
		*known = (struct timed_function){ index, entry_probe };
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
