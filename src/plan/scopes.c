#include "plan/scopes.h"

#include "plan/modules.h"

static const enum probe_role roles[] = { PROBE_SCOPE_START, PROBE_SCOPE_END, PROBE_SCOPE_PERIOD };

void scopes_add_needs(struct plan_needs *needs)
{
	for (size_t i = 0; i < ARRAY_LENGTH(roles); i++)
		needs_add_role(needs, roles[i]);
	needs->arguments = true;
}

static bool read_name(const struct process *process, uint64_t address, char *text, size_t size)
{
	if (!size)
		return false;
	text[process_read(process, address, text, size - 1)] = '\0';
	return *text != '\0';
}

static bool make_probe(struct plan *plan, struct probe *probe, enum probe_role role,
		       const struct callback *callback, const char *function)
{
	uint64_t address = modules_find_function(plan, callback->module, function);
	struct cbt_error error = { .message = "it has no such function" };

	if (!address || probe_at_entry(probe, role, callback->module, address, &error) ||
	    probe_take_arguments(probe, callback, &error)) {
		plan_note(plan, true, "cannot probe %s in %s: %s", function,
			  module_name(callback->module), error.message);
		return false;
	}
	probe->args[0] = probe->args[PROBE_ARG_INSTANCE];
	if (role == PROBE_SCOPE_PERIOD)
		probe->args[1] = sites_argument(callback->module, &probe->site, 1);
	return true;
}

bool scopes_add(struct plan *plan, const struct scope_functions *functions, const char *framework,
		struct module *library)
{
	const char *const names[] = { functions->start, functions->end, functions->set_period };
	const size_t count = ARRAY_LENGTH(names) - !functions->set_period;
	const struct callback callback = {
		.kind = CALLBACK_SCOPE,
		.name = (char *)functions->start,
		.framework = framework,
		.module = library,
		.optional = true,
		.instance = { .wanted = true, .index = 0, .size = 8 },
		.name_instance = read_name,
		.period_of_name = functions->period_of_name,
		.pacer_of_name = functions->pacer_of_name,
	};
	struct probe probes[ARRAY_LENGTH(roles)];
	struct cbt_error error;
	int index;

	VEC_EACH(known, &plan->callbacks)
		if (known->kind == CALLBACK_SCOPE && known->module == library)
			return true;
	for (size_t i = 0; i < count; i++)
		if (!make_probe(plan, &probes[i], roles[i], &callback, names[i]))
			return false;
	index = plan_has_room(plan, count, &error) ? plan_add_callback(plan, &callback, &error)
						   : NO_CALLBACK;
	if (index < 0) {
		plan_note(plan, true, "%s's scopes are not seen: %s", framework, error.message);
		return false;
	}
	for (size_t i = 0; i < count; i++) {
		probes[i].callback = index;
		plan_add_probe(plan, &probes[i], NULL);
	}
	return true;
}
