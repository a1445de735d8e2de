#include "discover/plugins/hooks.h"

#include "binary/callers.h"
#include "plugins/vst3.h"

#include <string.h>

#define MAX_CALLS 256

/* Offsets of function pointers. */
#define LV2_LIBRARY_GET_PLUGIN 24
#define CLAP_ENTRY_GET_FACTORY 32
#define CLAP_FACTORY_CREATE 16
#define VST3_QUERY_INTERFACE 0
#define VST3_FACTORY_CLASS 40
#define VST3_FACTORY_CREATE 48
#define VST3_FACTORY2_CLASS 56
#define VST3_FACTORY3_WIDE_CLASS 64

/* What a hooked function returns. */
enum step {
	GIVES_DESCRIPTOR,
	GIVES_HANDLE,
	GIVES_INSTANCE, /* which is its own table */
	GIVES_LV2_LIBRARY,
	GIVES_CLAP_FACTORY,
	GIVES_VST3_FACTORY,
	GIVES_VST3_CLASS,
	GIVES_VST3_WIDE_CLASS,
	GIVES_VST3_COMPONENT,
	GIVES_VST3_INTERFACE,
};

/* A probe's arguments. At an exit, the first is the result. */
enum {
	FIRST,
	SECOND,
	STACK_POINTER,
	RETURN_ADDRESS,
	SELF = RETURN_ADDRESS /* the object, where the function is seen to return without that */
};

struct hook {
	enum step step;
	enum plugin_format format;
	struct plugin_file *file;
	bool is_exit, has_entry, leaves_unseen;
	int32_t sp_delta;
};

struct hooked_call {
	struct hook hook;
	uint64_t args[SECOND + 1], self;
};

static const struct step_facts {
	bool reads_arguments, creates;
	uint8_t arguments[SECOND + 1];
} steps[] = {
	[GIVES_HANDLE] = { true, true, { 0 } },	       /* the descriptor */
	[GIVES_INSTANCE] = { false, true, { 0 } },     /* none */
	[GIVES_CLAP_FACTORY] = { true, false, { 0 } }, /* which factory */
	[GIVES_VST3_CLASS] = { true, false, { 2 } },   /* where to describe it */
	[GIVES_VST3_WIDE_CLASS] = { true, false, { 2 } },
	[GIVES_VST3_COMPONENT] = { true, false, { 1, 3 } }, /* the class, where to put it */
	[GIVES_VST3_INTERFACE] = { true, false, { 1, 2 } }, /* which, where to put it */
};

static void add_probe(struct plan *plan, struct probe *probe, const struct hook *hook)
{
	struct hook *kept;
	size_t index;

	probe->role = PROBE_WATCH_ARGS;
	probe->callback = NO_CALLBACK;
	probe->lasts = true;
	probe->args[STACK_POINTER] = sites_stack_pointer(probe->module);
	if (plan_add_probe(plan, probe, NULL)) {
		plan_note(plan, true, "there is no room for more probes: plug-ins may be missing");
		plan->missed_plugins++;
		return;
	}
	index = (size_t)plan_find_probe(plan, probe);
	kept = plan_allocated(plan,
			      table_get(&plan->plugin_hooks, &index, sizeof(index), sizeof(*kept)));
	if (kept && !kept->file)
		*kept = *hook;
}

static void add_exit(struct plan *plan, struct module *module, uint64_t address, int32_t sp_delta,
		     struct hook hook)
{
	struct probe probe = { .module = module,
			       .site.address = address,
			       .creates_instance = steps[hook.step].creates,
			       .args[FIRST] = sites_result(module) };

	hook.is_exit = true;
	hook.sp_delta = sp_delta;
	add_probe(plan, &probe, &hook);
}

static void watch_function(struct plan *plan, struct code_address function, struct hook hook)
{
	const uint64_t key[] = { (uintptr_t)function.module, function.address };
	struct module *module = function.module;
	struct exit_sites exits = { 0 };
	struct probe entry;

	if (!module || !function.address || table_find(&plan->plugin_hooks, key, sizeof(key)) ||
	    !plan_allocated(plan, table_get(&plan->plugin_hooks, key, sizeof(key), 1)))
		return;
	hook.leaves_unseen =
		sites_find_exits(module, function.address, &exits, NULL) || exits.leaves_unseen;
	hook.has_entry = hook.leaves_unseen || steps[hook.step].reads_arguments;
	if (hook.has_entry &&
	    !probe_at_entry(&entry, PROBE_WATCH_ARGS, module, function.address, NULL)) {
		for (size_t i = FIRST; i <= SECOND; i++)
			entry.args[i] =
				sites_argument(module, &entry.site, steps[hook.step].arguments[i]);
		if (hook.leaves_unseen)
			entry.args[RETURN_ADDRESS] = sites_return_address(module, &entry.site);
		else
			entry.args[SELF] = sites_argument(module, &entry.site, 0);
		hook.sp_delta = (int32_t)entry.site.sp_delta;
		add_probe(plan, &entry, &hook);
	}
	VEC_EACH(address, &exits.returns)
		add_exit(plan, module, *address, 0, hook);
	VEC_FREE(&exits.returns);
}

static void watch(const struct plugin_hooks *hooks, uint64_t function, enum step step,
		  const struct hook *after)
{
	watch_function(hooks->host->plan, host_function(hooks->host, function),
		       (struct hook){ .step = step, .format = after->format, .file = after->file });
}

/* A function that ends by jumping to another module is seen to return only in its caller. */
static void watch_return_site(const struct plugin_host *host, uint64_t address,
			      const struct hook *hook)
{
	const struct mapping *mapping = process_mapping_at(host->process, address);
	const uint64_t key[] = { mapping ? (uintptr_t)mapping->module : 0,
				 mapping ? address - mapping->bias : 0, hook->step };
	struct table *known = &host->plan->plugin_hooks;
	struct return_place place;

	if (mapping && !table_find(known, key, sizeof(key)) &&
	    plan_allocated(host->plan, table_get(known, key, sizeof(key), 1)) &&
	    sites_find_return_place(mapping->module, key[1], SLIDE_SHADOW_STACK, &place) &&
	    place.result_intact)
		add_exit(host->plan, mapping->module, place.address, place.sp_delta, *hook);
}

void plugin_hooks_watch_file(struct plugin_hooks *hooks, struct plugin_file *file)
{
	static const enum step first_steps[PLUGIN_FORMATS][FORMAT_EXPORTS] = {
		[PLUGIN_LV2] = { GIVES_DESCRIPTOR, GIVES_LV2_LIBRARY },
		[PLUGIN_LADSPA] = { GIVES_DESCRIPTOR },
		[PLUGIN_CLAP] = { GIVES_CLAP_FACTORY },
		[PLUGIN_VST2] = { GIVES_INSTANCE, GIVES_INSTANCE },
		[PLUGIN_VST3] = { GIVES_VST3_FACTORY },
	};

	for (enum plugin_format format = 0; format < PLUGIN_FORMATS; format++) {
		for (size_t i = 0; i < FORMAT_EXPORTS; i++) {
			struct code_address function = { file->module, file->exports[format][i],
							 0 };

			if (function.address && format == PLUGIN_CLAP) {
				struct image image = image_open(file->module);

				function.address =
					memory_word(&(struct memory){ .image = &image },
						    function.address + CLAP_ENTRY_GET_FACTORY);
				image_close(&image);
				module_assume_function(file->module, function.address);
			}
			watch_function(
				hooks->host->plan, function,
				(struct hook){ first_steps[format][i], format, .file = file });
		}
	}
}

void plugin_hooks_watch_table(struct plugin_hooks *hooks, struct plugin_file *file,
			      const struct plugin_table *table)
{
	watch(hooks, table->instantiate, GIVES_HANDLE,
	      &(struct hook){ .format = table->format, .file = file });
}

static void add_instance(const struct plugin_host *host, struct plugin_file *file,
			 const struct plugin_table *table, uint64_t handle)
{
	struct known_instance instance = { host->process->pid, handle,
					   host_add_plugin(host, file, table, true), true };

	if (instance.plugin.module)
		catalogue_add_instance(&host->plan->catalogue, &instance);
}

static uint64_t method_of(struct memory *memory, uint64_t object, unsigned offset)
{
	return memory_word(memory, memory_word(memory, object) + offset);
}

static void watch_vst3_factory(struct plugin_hooks *hooks, struct memory *memory, uint64_t factory,
			       const struct hook *hook)
{
	uint64_t second = method_of(memory, factory, VST3_FACTORY2_CLASS);

	watch(hooks, method_of(memory, factory, VST3_FACTORY_CREATE), GIVES_VST3_COMPONENT, hook);
	watch(hooks, method_of(memory, factory, VST3_FACTORY_CLASS), GIVES_VST3_CLASS, hook);
	/* The vtable of an older kind of factory ends here. */
	if (!memory_is_code(memory, second))
		return;
	watch(hooks, second, GIVES_VST3_CLASS, hook);
	watch(hooks, method_of(memory, factory, VST3_FACTORY3_WIDE_CLASS), GIVES_VST3_WIDE_CLASS,
	      hook);
}

static void take_result(struct plugin_hooks *hooks, const struct hooked_call *call, uint64_t result)
{
	const struct plugin_host *host = hooks->host;
	const struct hook *hook = &call->hook;
	struct memory memory = { .process = host->process };
	struct plugin_table table;
	char text[PLUGIN_TEXT];
	uint64_t object;

	switch (hook->step) {
	case GIVES_DESCRIPTOR:
		if (!plugin_table_read(&memory, hook->format, result, &table))
			break;
		plugin_hooks_watch_table(hooks, hook->file, &table);
		/* A host that does not wait for us may have made an instance already. */
		if (!host->plan->targets_wait || !host_function(host, table.instantiate).module)
			host_add_plugin(host, hook->file, &table, true);
		break;
	case GIVES_HANDLE:
	case GIVES_INSTANCE:
		if (result && plugin_table_read(&memory, hook->format,
						hook->step == GIVES_HANDLE ? call->args[FIRST]
									   : HANDLE_ADDRESS(result),
						&table))
			add_instance(host, hook->file, &table, result);
		break;
	case GIVES_LV2_LIBRARY:
		watch(hooks, memory_word(&memory, result + LV2_LIBRARY_GET_PLUGIN),
		      GIVES_DESCRIPTOR, hook);
		break;
	case GIVES_CLAP_FACTORY:
		if (memory_text(&memory, call->args[FIRST], text, sizeof(text)) &&
		    !strcmp(text, "clap.plugin-factory"))
			watch(hooks, memory_word(&memory, result + CLAP_FACTORY_CREATE),
			      GIVES_INSTANCE, hook);
		break;
	case GIVES_VST3_FACTORY:
		watch_vst3_factory(hooks, &memory, result, hook);
		break;
	case GIVES_VST3_CLASS:
	case GIVES_VST3_WIDE_CLASS:
		if (!(uint32_t)result)
			components_add_class(&hooks->components, host, hook->file,
					     call->args[FIRST],
					     hook->step == GIVES_VST3_WIDE_CLASS);
		break;
	case GIVES_VST3_COMPONENT:
		if ((uint32_t)result)
			break;
		object = memory_word(&memory, call->args[SECOND]);
		components_add(&hooks->components, host, hook->file, call->args[FIRST], object);
		watch(hooks, method_of(&memory, object, VST3_QUERY_INTERFACE), GIVES_VST3_INTERFACE,
		      hook);
		break;
	case GIVES_VST3_INTERFACE:
		if (!(uint32_t)result && vst3_is_processor_id(&memory, call->args[FIRST]))
			components_add_processor(&hooks->components, host, hook->file, call->self,
						 memory_word(&memory, call->args[SECOND]));
		break;
	}
}

static void enter(struct plugin_hooks *hooks, const struct hook *hook, const uint64_t place[2],
		  const uint64_t args[PROBE_ARGS])
{
	struct hooked_call *call;

	if (hooks->calls.count == MAX_CALLS)
		table_remove(&hooks->calls, table_next(&hooks->calls, NULL));
	call = plan_allocated(hooks->host->plan,
			      table_get(&hooks->calls, place, 2 * sizeof(*place), sizeof(*call)));
	if (call)
		*call = (struct hooked_call){ *hook,
					      { args[FIRST], args[SECOND] },
					      hook->leaves_unseen ? 0 : args[SELF] };
	if (hook->leaves_unseen)
		watch_return_site(hooks->host, args[RETURN_ADDRESS], hook);
}

/* A call stays known after its exit: its caller's return site may follow, with a newer handle. */
void plugin_hooks_saw(struct plugin_hooks *hooks, size_t probe, pid_t tid,
		      const uint64_t args[PROBE_ARGS])
{
	const struct hook *hook =
		table_find(&hooks->host->plan->plugin_hooks, &probe, sizeof(probe));
	const uint64_t place[] = { (uint64_t)tid, hook ? args[STACK_POINTER] + hook->sp_delta : 0 };
	struct hooked_call *call = table_find(&hooks->calls, place, sizeof(place));

	if (!hook)
		return;
	if (!hook->is_exit) {
		enter(hooks, hook, place, args);
	} else if (call && hook->has_entry && call->hook.step == hook->step) {
		take_result(hooks, call, args[FIRST]);
	} else if (!hook->has_entry) {
		const struct hooked_call alone = { .hook = *hook };

		take_result(hooks, &alone, args[FIRST]);
		/* So that a return site, which serves other files too, finds this call. */
		enter(hooks, hook, place, args);
	}
}

void plugin_hooks_free(struct plugin_hooks *hooks)
{
	table_free(&hooks->calls);
	components_free(&hooks->components);
}
