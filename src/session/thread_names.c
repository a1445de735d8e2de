#include "session/thread_names.h"

#include "kernel/control.h"
#include "kernel/thread_names.h"
#include "plan/leases.h"
#include "plan/values.h"

#include <string.h>

/* Spares are a convenience: the callbacks that specs need come first. */
#define MOST_CALLBACKS_WITH_SPARES (PLAN_MAX_CALLBACKS / 2)

static bool is_glob(const char *name)
{
	return strpbrk(name, "*?");
}

/* Ids, classes and the rest of fnmatch's syntax are left to discovery. */
static bool can_match(const struct spec *spec)
{
	const char *name = spec->name;
	uint64_t tid;

	return spec->kind == SPEC_THREAD && strcmp(name, "*") != 0 && strcmp(name, "rt") != 0 &&
	       !parse_unsigned(name, 10, &tid) && !strpbrk(name, "[\\") &&
	       strlen(name) < sizeof((struct name_glob){ 0 }.text);
}

struct named_specs named_specs_of(const struct plan *plan)
{
	struct named_specs specs = { 0 };

	for (int globs = 0; globs < 2; globs++)
		VEC_EACH(match, &plan->matches)
			if (can_match(match->spec) && is_glob(match->spec->name) == globs &&
			    specs.count < MAX_NAME_GLOBS)
				specs.matches[specs.count++] = match;
	return specs;
}

void thread_names_begin(const struct services *services)
{
	struct named_specs specs = named_specs_of(services->plan);

	for (size_t i = 0; i < specs.count; i++) {
		const char *name = specs.matches[i]->spec->name;
		struct thread_name cut;

		/* The kernel keeps only the start of a long name. */
		snprintf(cut.text, sizeof(cut.text), "%s", name);
		kernel_set_name_glob(services->kernel, i, is_glob(name) ? name : cut.text);
	}
	thread_names_replenish(services);
}

void thread_names_replenish(const struct services *services)
{
	struct plan *plan = services->plan;
	struct named_specs specs = named_specs_of(plan);

	for (size_t i = 0; i < specs.count; i++) {
		while (kernel_spares_wanted(services->kernel, i) &&
		       plan->callbacks.count < MOST_CALLBACKS_WITH_SPARES) {
			int spare = leases_add_spare(plan, specs.matches[i]);
			struct callback_setup setup = { 0 };

			if (spare == NO_CALLBACK)
				return;
			setup.pace = pace_for(&plan->callbacks.items[spare],
					      specs.matches[i]->spec->period_ns);
			kernel_set_callback(services->kernel, spare, &setup);
			kernel_give_spare(services->kernel, i, spare);
		}
	}
}
