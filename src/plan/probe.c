#include "plan/probe.h"

int probe_at_entry(struct probe *probe, enum probe_role role, struct module *module,
		   uint64_t function, struct cbt_error *error)
{
	*probe = (struct probe){ .role = role, .module = module, .callback = NO_CALLBACK };
	return sites_find_entry(module, function,
				probe_is_audit(probe) ? ENTRY_TO_COUNT : ENTRY_OF_WHOLE_CALL,
				&probe->site, error);
}

int probe_take_arguments(struct probe *probe, const struct callback *callback,
			 struct cbt_error *error)
{
	const struct arg_choice choices[PROBE_ARGS] = { callback->key, callback->client,
							callback->bytes, callback->instance };

	/* Of a stage's function, BPF always takes the first two. */
	if (callback->stage.call)
		return 0;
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
