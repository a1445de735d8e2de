#include "frameworks/use.h"

#include "binary/demangle.h"
#include "frameworks/table.h"
#include "plan/modules.h"
#include "plan/names.h"

#define MAX_SCANNED_BYTES (16 << 20)

bool use_is_provided_by(const struct framework_use *use, struct module *module)
{
	const struct framework *framework = use->framework;

	return module_name_starts(module, framework->libraries[0]) ||
	       (module && module == use->process->executable && framework->hooks &&
		modules_find_function(use->plan, module, framework->hooks[0].function));
}

void use_add_callback(struct framework_use *use, struct code_address function,
		      struct callback settings)
{
	const char *title = use->framework->title;
	struct plan *plan = use->plan;
	size_t known = plan->callbacks.count;
	const struct symbol *symbol;
	struct cbt_error error;
	int index;

	if (plan->options->passive)
		return;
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
		plan_note(plan, true, "the %s callback %s in %s is not timed: %s", title,
			  settings.name, module_name(function.module), error.message);
	else
		plan->callbacks.items[index].framework = title;
	if (plan->announces && plan->callbacks.count > known)
		plan_note(plan, false, "following %s in %s, the %s callback", settings.name,
			  module_name(function.module), title);
	use->served = true;
	free(settings.name);
}

void use_add_caller(struct framework_use *use, struct code_address function)
{
	use_add_callback(use, function, (struct callback){ 0 });
}

void use_add_callback_at(struct framework_use *use, uint64_t address)
{
	use_add_caller(use, function_in_memory(use->process, address));
}

void use_add_mark(struct framework_use *use, uint64_t address, const char *name)
{
	struct code_address function = function_in_memory(use->process, address);
	struct probe probe;

	if (!function.module ||
	    probe_at_entry(&probe, PROBE_MARK, function.module, function.address, NULL))
		return;
	probe.name = name;
	plan_add_probe(use->plan, &probe, NULL);
}

int use_add_stages(struct framework_use *use, struct code_address function, const char *verb,
		   struct stage_setup setup, int sibling)
{
	const struct callback wanted = {
		.name = (char *)verb,
		.framework = use->framework->title,
		.module = function.module,
		.address = function.address,
		.named = use->is_preset,
		.stage = setup,
	};

	use->has_stages |= function.module != NULL;
	return function.module ? pipelines_add_function(use->plan, wanted, sibling) : NO_CALLBACK;
}

struct code_address use_find_function(struct framework_use *use, struct module *module,
				      const char *name)
{
	uint64_t address = modules_find_function(use->plan, module, name);

	return (struct code_address){ address ? module : NULL, address, 0 };
}

uint64_t use_read_word(const struct framework_use *use, uint64_t address)
{
	uint64_t word = 0;

	process_read(use->process, address, &word, sizeof(word));
	return word;
}

void use_add_needs(struct plan_needs *needs)
{
	needs_add_role(needs, PROBE_ENTER);
	needs_add_role(needs, PROBE_MARK);
	needs->arguments = true;
}

static void scan_range(struct framework_use *use, uint64_t start, uint64_t size,
		       word_visitor *visit)
{
	uint64_t words[2048], end = start + (size < MAX_SCANNED_BYTES ? size : MAX_SCANNED_BYTES);

	for (uint64_t at = (start + 7) & ~7ULL; at < end; at += sizeof(words)) {
		size_t wanted = end - at < sizeof(words) ? end - at : sizeof(words);
		size_t count = process_read(use->process, at, words, wanted) / sizeof(*words);

		for (size_t i = 0; i < count; i++)
			if (words[i])
				visit(use, at + i * sizeof(*words), words[i]);
	}
}

void use_scan_data(struct framework_use *use, const struct mapping *mapping, word_visitor *visit)
{
	uint64_t address, size;

	for (size_t i = 0; module_data_segment(mapping->module, i, &address, &size); i++)
		scan_range(use, mapping->bias + address, size, visit);
}
