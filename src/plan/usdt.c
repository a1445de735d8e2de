#include "plan/usdt.h"

#include "binary/usdt.h"

/* Notes spell "frame-begin" as "frame__begin", and people write either. */
static bool is_same_name(const char *a, const char *b)
{
	while (*a && *b) {
		bool a_dash = a[0] == '_' && a[1] == '_', b_dash = b[0] == '_' && b[1] == '_';

		if ((a_dash ? '-' : *a) != (b_dash ? '-' : *b))
			return false;
		a += 1 + a_dash;
		b += 1 + b_dash;
	}
	return *a == *b;
}

static int take_arguments(struct probe *probe, const struct usdt_probe *usdt,
			  const struct spec *spec, struct cbt_error *error)
{
	const struct arg_choice choices[PROBE_ARGS] = { spec->key, spec->client, spec->bytes,
							spec->instance };

	for (size_t i = 0; i < PROBE_ARGS; i++) {
		struct arg_location *argument = &probe->args[i];

		if (!choices[i].wanted)
			continue;
		if (choices[i].index < USDT_MAX_ARGS)
			*argument = usdt->args[choices[i].index];
		if (argument->place == ARG_NONE)
			return fail(error,
				    "the USDT probe %s:%s has no arg%u that can be read: "
				    "`cbtrace list` shows how many it has, counted from arg0",
				    usdt->provider, usdt->name, choices[i].index);
		/* A narrower argument keeps its own size and sign. */
		if (choices[i].size <= argument->size) {
			argument->size = choices[i].size;
			argument->is_signed = choices[i].is_signed;
		}
	}
	return 0;
}

static int add_site(struct plan *plan, struct spec_match *match, struct module *module,
		    const struct usdt_probe *usdt, bool is_end, struct cbt_error *error)
{
	struct probe probe = {
		.role = is_end ? PROBE_END : PROBE_BEGIN,
		.module = module,
		.site.address = usdt->address,
		.semaphore_offset = usdt->semaphore_offset,
		.callback = NO_CALLBACK,
	};

	if (match->is_mark) {
		probe.role = PROBE_MARK;
		probe.name = usdt->name;
	} else {
		if (!is_end && take_arguments(&probe, usdt, match->spec, error))
			return -1;
		probe.callback = match_span_callback(plan, match, module, error);
		if (probe.callback < 0)
			return -1;
	}
	*(is_end ? &match->found_end : &match->found) = true;
	return plan_add_probe(plan, &probe, error);
}

int usdt_add_module(struct plan *plan, struct spec_match *match, struct module *module,
		    struct cbt_error *error)
{
	const struct spec *spec = match->spec;
	size_t count;
	const struct usdt_probe *probes = module_usdt_probes(module, &count);

	for (size_t i = 0; i < count; i++) {
		bool is_end = spec->end && is_same_name(probes[i].name, spec->end);

		if (is_same_name(probes[i].provider, spec->provider) &&
		    (is_end || is_same_name(probes[i].name, spec->name)) &&
		    add_site(plan, match, module, &probes[i], is_end, error))
			return -1;
	}
	return 0;
}
