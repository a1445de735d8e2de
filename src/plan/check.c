#include "plan/check.h"

#include "plan/names.h"
#include "plan/nearest.h"
#include "plan/spec.h"

#include <string.h>

static const struct spec_match *find_unmatched(const struct plan *plan, size_t index)
{
	VEC_EACH(match, &plan->matches) {
		bool is_spare = match->implied && plan->callbacks.count;

		if (!match_is_complete(match) && !is_spare && !match->is_mark && index-- == 0)
			return match;
	}
	return NULL;
}

const struct spec *plan_unmatched_spec(const struct plan *plan, size_t index)
{
	const struct spec_match *match = find_unmatched(plan, index);

	return match ? match->spec : NULL;
}

bool plan_watches_forbidden(const struct plan *plan)
{
	bool any = false;

	VEC_EACH(match, &plan->matches) {
		if (match->spec->forbidden && !match->found)
			return false;
		any |= match->spec->forbidden;
	}
	return any;
}

void plan_note_unmatched(struct plan *plan, const struct process *process)
{
	const struct spec_match *match;
	char nearest[500];

	VEC_EACH(each, &plan->matches)
		if (each->spec->forbidden && !each->found)
			plan_note(plan, true,
				  "--forbid %s matched no function that was loaded: it may be "
				  "misspelt, stripped or inlined",
				  each->spec->text);
	for (size_t i = 0; (match = find_unmatched(plan, i)); i++) {
		const struct spec *spec = match->spec;

		if (spec_names_threads(spec))
			continue;
		nearest_names(plan, process, spec, match->found ? spec->end : spec->name, nearest,
			      sizeof(nearest));
		plan_note(plan, true,
			  "%s was not found in any program or library that was loaded%s",
			  spec->text, *nearest ? nearest : "; `cbtrace list` shows the names");
	}
}

static bool has_function_that_ran(const struct spec_match *match, const bool *ran)
{
	VEC_EACH(index, &match->functions)
		if (ran[*index])
			return true;
	return false;
}

void plan_find_spare(const struct plan *plan, const bool *ran, bool *spare)
{
	VEC_EACH(match, &plan->matches)
		VEC_EACH(index, &match->functions)
			spare[*index] = true;
	VEC_EACH(match, &plan->matches)
		if (!has_function_that_ran(match, ran))
			VEC_EACH(index, &match->functions)
				spare[*index] = false;
}

/* Reading debug data is slow, so only where the user is likely to mean. */
static bool is_inlined_away(const struct process *process, const struct spec *spec,
			    const char *name)
{
	VEC_EACH(mapping, &process->mappings)
		if ((spec->library ? library_matches(spec->library, process, mapping->module)
				   : mapping->module == process->executable) &&
		    module_inlines(mapping->module, name))
			return true;
	return false;
}

static void warn_of_missing_library(struct plan *plan, const struct process *process,
				    const char *library)
{
	const char *similar = NULL;

	VEC_EACH(mapping, &process->mappings)
		if (!similar && !mapping->gone && strcasestr(module_name(mapping->module), library))
			similar = module_name(mapping->module);
	plan_note(plan, true, "%s has no library %s so far: waiting for it to be loaded%s%s%s",
		  process->comm, library, similar ? "; did you mean " : "", similar ?: "",
		  similar ? "?" : "");
}

int plan_check_code(struct plan *plan, const struct spec_match *match,
		    const struct process *process, struct cbt_error *error)
{
	const struct spec *spec = match->spec;
	const char *name = match->found ? spec->end : spec->name;
	const char *place = spec->library ? spec->library : process->comm;
	bool is_usdt = spec->kind == SPEC_USDT;
	char nearest[500];

	if (spec->library && !match->library_seen) {
		warn_of_missing_library(plan, process, spec->library);
		return 0;
	}
	if (!is_usdt && is_inlined_away(process, spec, name))
		return fail(
			error,
			"%.200s is inlined into all its callers, so it has no code of its own to "
			"probe: name a caller, or build it with __attribute__((noinline))",
			name);
	nearest_names(plan, process, spec, name, nearest, sizeof(nearest));
	return fail(
		error,
		"no %s '%.100s%s%.200s' that can be probed in %.100s%s: see `cbtrace "
		"list -p %d`%s",
		is_usdt ? "USDT probe" : "function", is_usdt ? spec->provider : "",
		is_usdt ? ":" : "", name, place, nearest, process->pid,
		*nearest || spec->library || is_usdt
			? ""
			: "; write LIB:FUNC if it is loaded later, or -c cycle if it is stripped");
}
