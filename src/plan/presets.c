#include "plan/presets.h"

#include "plan/functions.h"
#include "plan/names.h"

#include <string.h>

#define MAX_HOOK_HITS 16
#define MAX_SCANNED_BYTES (16 << 20)

static bool is_in(unsigned set, const struct framework *framework)
{
	return (set & framework_bit(framework)) != 0;
}

bool presets_are_exclusive(const struct plan *plan)
{
	for (size_t i = 0; i < framework_count; i++)
		if (frameworks[i].exclusive && is_in(plan->state->active, &frameworks[i]))
			return plan->state->automatic;
	return false;
}

bool presets_have_callbacks_only(const struct plan *plan)
{
	bool found = false;

	for (size_t i = 0; i < framework_count; i++) {
		if (frameworks[i].has_cycles && is_in(plan->state->mapped, &frameworks[i]))
			return false;
		found |= is_in(plan->state->served, &frameworks[i]);
	}
	return found && plan->state->automatic;
}

static bool provides(const struct framework *framework, const struct process *process,
		     struct module *module)
{
	const char *witness = framework->hooks[0].function;

	return framework_is_library(framework, module) ||
	       (module == process->executable && witness && find_function(module, witness));
}

static void add_hook(struct plan *plan, const struct framework *framework, const struct hook *hook,
		     struct module *library)
{
	const struct symbol *symbol = find_function(library, hook->function);
	enum probe_role role = hook->kind == HOOK_SERVES ? PROBE_WATCH_STACK : PROBE_WATCH_ARGS;
	size_t index = plan->probes.count;
	struct hook_probe *added;
	struct probe probe;

	if (!symbol || probe_at_entry(&probe, role, library, symbol->address, NULL))
		return;
	probe.name = hook->function;
	probe.args[0] = sites_argument(library, &probe.site, hook->argument);
	if (plan_add_probe(plan, &probe, NULL) || plan->probes.count == index)
		return;
	added = plan_allocated(plan, VEC_ADD(&plan->state->hooks));
	if (added)
		*added = (struct hook_probe){ index, framework, hook, 0 };
}

/* BUSY selects those that fire in every callback, which are retired soon. */
static void add_hooks(struct plan *plan, const struct framework *framework,
		      const struct process *process, bool busy)
{
	VEC_EACH(mapping, &process->mappings) {
		if (mapping->gone || !mapping->module ||
		    !provides(framework, process, mapping->module))
			continue;
		for (const struct hook *hook = framework->hooks; hook->function; hook++)
			if ((hook->kind == HOOK_SERVES || hook->kind == HOOK_USES) == busy)
				add_hook(plan, framework, hook, mapping->module);
	}
}

static bool is_fresh(const struct modules *fresh, const struct module *module)
{
	VEC_EACH(candidate, &fresh->list)
		if (*candidate == module)
			return true;
	return false;
}

static void follow(struct plan *plan, const struct framework *framework, struct process *process,
		   const struct modules *fresh)
{
	add_hooks(plan, framework, process, false);
	VEC_EACH(module, &fresh->list)
		if (framework->add_probes && provides(framework, process, *module))
			framework->add_probes(plan, *module);
	if (framework->has_cycles || !framework->read_memory)
		return;
	VEC_EACH(mapping, &process->mappings)
		if (!mapping->gone && is_fresh(fresh, mapping->module))
			framework->read_memory(plan, process, mapping);
	add_hooks(plan, framework, process, true);
}

void presets_add_modules(struct plan *plan, struct process *process, const struct modules *fresh)
{
	struct plan_state *state = plan->state;

	for (size_t i = 0; i < framework_count; i++) {
		const struct framework *framework = &frameworks[i];
		bool is_chosen = state->automatic ? !presets_are_exclusive(plan)
						  : is_in(state->active, framework);

		if (!is_chosen)
			continue;
		VEC_EACH(module, &fresh->list) {
			if (framework_is_library(framework, *module))
				state->mapped |= framework_bit(framework);
			if (provides(framework, process, *module))
				state->present |= framework_bit(framework);
		}
		if (!is_in(state->present, framework))
			continue;
		state->active |= framework_bit(framework);
		follow(plan, framework, process, fresh);
	}
}

static bool has_audio_callback(const struct plan *plan)
{
	for (size_t i = 0; i < framework_count; i++)
		if (frameworks[i].has_cycles && is_in(plan->state->served, &frameworks[i]))
			return true;
	return false;
}

void presets_find_callbacks(struct plan *plan, struct process *process)
{
	bool has_stream = false;

	TABLE_EACH(struct followed, followed, &plan->state->threads)
		has_stream |= followed->choice.pid == process->pid &&
			      followed->choice.callback != NO_CALLBACK;
	for (size_t i = 0; has_stream && i < framework_count; i++) {
		const struct framework *framework = &frameworks[i];

		if (!framework->has_cycles || !is_in(plan->state->active, framework) ||
		    has_audio_callback(plan))
			continue;
		VEC_EACH(mapping, &process->mappings)
			if (framework->read_memory && !mapping->gone && mapping->module &&
			    provides(framework, process, mapping->module))
				framework->read_memory(plan, process, mapping);
		add_hooks(plan, framework, process, true);
	}
}

static struct hook_probe *find_hook(const struct plan *plan, size_t probe)
{
	VEC_EACH(hook, &plan->state->hooks)
		if (hook->probe == probe)
			return hook;
	return NULL;
}

static void mark_xruns(struct plan *plan, struct code_address handler)
{
	struct probe probe;

	if (!handler.module ||
	    probe_at_entry(&probe, PROBE_MARK, handler.module, handler.address, NULL))
		return;
	probe.name = "xrun";
	plan_add_probe(plan, &probe, NULL);
}

void plan_saw_arguments(struct plan *plan, struct process *process, size_t probe,
			const uint64_t args[PROBE_ARGS])
{
	struct hook_probe *placed = find_hook(plan, probe);
	uint64_t value = args[0];

	if (!placed)
		return;
	plan->state->first_new_callback = plan->callbacks.count;
	if (placed->hook->kind == HOOK_LISTENS &&
	    process_read(process, args[0] + placed->hook->offset, &value, sizeof(value)) !=
		    sizeof(value))
		return;
	if (placed->hook->kind == HOOK_XRUNS)
		mark_xruns(plan, function_in_memory(process, value));
	else if (placed->hook->kind == HOOK_REGISTERS || placed->hook->kind == HOOK_LISTENS)
		functions_add_found(plan, placed->framework, function_in_memory(process, value),
				    (struct callback){ 0 });
	else
		placed->framework->read_argument(plan, process, value);
	if (placed->hook->kind == HOOK_USES && ++placed->hits >= MAX_HOOK_HITS)
		plan->probes.items[probe].retired = true;
}

void plan_saw_stack(struct plan *plan, struct process *process, size_t probe, pid_t tid,
		    const struct raw_stack *stack)
{
	const struct followed *followed = table_find(&plan->state->threads, &tid, sizeof(tid));
	struct code_address callee = framework_callee(stack);
	struct hook_probe *placed = find_hook(plan, probe);

	if (!placed)
		return;
	plan->state->first_new_callback = plan->callbacks.count;
	/* A function that holds the thread's wait is its loop, and never returns. */
	if (followed && followed->choice.pid == process->pid && followed->framework &&
	    (callee.module != followed->loop.module || callee.address != followed->loop.address))
		functions_add_found(plan, placed->framework, callee, (struct callback){ 0 });
	if (++placed->hits >= MAX_HOOK_HITS)
		plan->probes.items[probe].retired = true;
}

/* What frameworks do to wake one another; an allocation of theirs is still a sin. */
static bool is_plumbing(const char *syscall)
{
	static const char *const names[] = { "futex",  "read",	     "write",	       "poll",
					     "ppoll",  "epoll_wait", "epoll_pwait",    "ioctl",
					     "sendto", "sendmsg",    "timerfd_settime" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(syscall, names[i]) == 0)
			return true;
	return false;
}

bool plan_is_framework_call(const struct plan *plan, const char *syscall,
			    const struct raw_stack *stack)
{
	const struct framework *framework = framework_of_stack(stack);
	struct code_address callee;

	if (!syscall || !framework || !framework->has_cycles || !is_plumbing(syscall))
		return false;
	callee = framework_callee(stack);
	if (!callee.module)
		return true;
	/* What a callback asks of the framework is its own doing; a loop only hands on its turn. */
	TABLE_EACH(struct followed, followed, &plan->state->threads)
		if (followed->loop.module == callee.module &&
		    followed->loop.address == callee.address)
			return strcmp(syscall, "futex") == 0;
	return false;
}

static void scan_range(struct plan *plan, struct process *process, uint64_t start, uint64_t size,
		       void (*visit)(struct plan *, struct process *, uint64_t, uint64_t))
{
	uint64_t words[2048], end = start + (size < MAX_SCANNED_BYTES ? size : MAX_SCANNED_BYTES);

	for (uint64_t at = (start + 7) & ~7ULL; at < end; at += sizeof(words)) {
		size_t wanted = end - at < sizeof(words) ? end - at : sizeof(words);
		size_t count = process_read(process, at, words, wanted) / sizeof(*words);

		for (size_t i = 0; i < count; i++)
			if (words[i])
				visit(plan, process, at + i * sizeof(*words), words[i]);
	}
}

void presets_scan_data(struct plan *plan, struct process *process, const struct mapping *mapping,
		       void (*visit)(struct plan *, struct process *, uint64_t, uint64_t))
{
	uint64_t address, size;

	for (size_t i = 0; module_data_segment(mapping->module, i, &address, &size); i++)
		scan_range(plan, process, mapping->bias + address, size, visit);
}
