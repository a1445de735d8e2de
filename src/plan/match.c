#include "plan/match.h"

#include "binary/callers.h"
#include "binary/clones.h"
#include "binary/demangle.h"
#include "plan/functions.h"
#include "plan/names.h"
#include "plan/spec.h"
#include "plan/usdt.h"
#include "process/ifunc.h"

#include <inttypes.h>
#include <string.h>

struct hit {
	struct module *module;
	const struct symbol *symbol;
	uint64_t address; /* the symbol's, unless that is an IFUNC */
	bool optional;	  /* an implementation that the IFUNC may not choose */
};

/* The functions that one name, or one end of a span, stands for. */
struct search {
	struct plan *plan;
	struct spec_match *match;
	const struct process *process;
	bool is_end;
	struct pattern pattern;
	VEC(struct hit) hits;
};

int match_span_callback(struct plan *plan, struct spec_match *match, struct module *module,
			struct cbt_error *error)
{
	struct callback callback = callback_of_spec(match->spec, CALLBACK_SPAN);
	char name[SPEC_MAX_LENGTH + 1];

	if (match->callback != NO_CALLBACK)
		return match->callback;
	snprintf(name, sizeof(name), "%s..%s", match->spec->name, match->spec->end);
	callback.name = name;
	callback.module = module;
	match->callback = plan_add_callback(plan, &callback, error);
	return match->callback;
}

static int add_point(struct plan *plan, struct spec_match *match, bool is_end,
		     const struct callback *function, struct cbt_error *error)
{
	enum probe_role role = is_end ? PROBE_END : PROBE_BEGIN;
	struct probe probe;

	if (probe_at_entry(&probe, match->is_mark ? match_point_role(match) : role,
			   function->module, function->address, error))
		return -1;
	if (match->is_mark) {
		probe.name = function->name;
		return plan_add_probe(plan, &probe, error);
	}
	if (!is_end && probe_take_arguments(&probe, function, error))
		return -1;
	probe.callback = match_span_callback(plan, match, function->module, error);
	return probe.callback < 0 ? -1 : plan_add_probe(plan, &probe, error);
}

static int check_hit(const struct hit *hit, struct cbt_error *error)
{
	if (hit->symbol && hit->symbol->ifunc && hit->address == hit->symbol->address)
		return fail(error, "it is an IFUNC, and which function it picks at load time "
				   "cannot be told: name that one, or a caller");
	if (hit->symbol && symbol_part(hit->symbol) == PART_COLD)
		return fail(error, "it is the cold part of a function, and is never called: "
				   "name the function itself");
	return 0;
}

static int add_timed(struct plan *plan, struct spec_match *match, const struct callback *callback,
		     struct cbt_error *error)
{
	int index = functions_add(plan, callback, error), *added;

	if (index < 0)
		return -1;
	added = plan_allocated(plan, VEC_ADD(&match->functions));
	if (!added)
		return fail_memory(error);
	*added = index;
	return 0;
}

/* HIT's symbol may be NULL. */
static int add_function(struct plan *plan, struct spec_match *match, bool is_end,
			const struct hit *hit, struct cbt_error *error)
{
	const struct code_address function = { hit->module, hit->address, 0 };
	struct callback callback = callback_of_spec(match->spec, CALLBACK_FUNCTION);
	struct cbt_error cause;
	int result;

	callback.module = hit->module;
	callback.address = hit->address;
	callback.optional = hit->optional;
	callback.named = match->literal[is_end] || match->spec->kind == SPEC_ADDRESS;
	callback.name =
		hit->symbol ? symbol_title(hit->symbol, false) : function_title(function, "");
	if (!plan_allocated(plan, callback.name))
		return fail_memory(error);
	result = check_hit(hit, &cause);
	if (result == 0 && (match->is_mark || match->spec->kind == SPEC_SPAN))
		result = add_point(plan, match, is_end, &callback, &cause);
	else if (result == 0)
		result = add_timed(plan, match, &callback, &cause);
	if (result < 0)
		fail(error, "cannot probe %.300s in %s: %s", callback.name,
		     module_name(hit->module), cause.message);
	else
		*(is_end ? &match->found_end : &match->found) = true;
	free(callback.name);
	return result < 0 ? -1 : 0;
}

static int add_address(struct plan *plan, struct spec_match *match, const struct modules *modules,
		       struct cbt_error *error)
{
	const struct spec *spec = match->spec;
	struct module *module = modules->list.items[0];
	uint64_t start, size;

	if (modules->list.count > 1)
		return fail(error, "'%s' fits both %s and %s: an address needs the whole name",
			    spec->library, module_name(module),
			    module_name(modules->list.items[1]));
	if (!module_function_bounds(module, spec->address, &start, &size))
		return fail(error,
			    "no known function of %s starts at 0x%" PRIx64
			    ": give an address as nm or objdump prints it",
			    module_name(module), spec->address);
	if (start != spec->address)
		return fail(error,
			    "0x%" PRIx64 " is inside a function of %s, and a probe there could "
			    "break it: give its start, %s:0x%" PRIx64,
			    spec->address, module_name(module), spec->library, start);
	return add_function(plan, match, false,
			    &(struct hit){ module, find_function_at(module, start), start, false },
			    error);
}

static void append_hit(struct search *search, struct hit hit)
{
	struct hit *added = plan_allocated(search->plan, VEC_ADD(&search->hits));

	if (added)
		*added = hit;
}

static void add_hit(struct search *search, struct module *module, const struct symbol *symbol)
{
	const struct hit *last =
		search->hits.count ? &search->hits.items[search->hits.count - 1] : NULL;
	struct return_addresses choices = { 0 };
	uint64_t address;

	if (last && last->module == module && last->symbol->address == symbol->address)
		return;
	if (symbol->ifunc && process_resolve_ifunc(search->process, module, symbol, &address)) {
		append_hit(search, (struct hit){ module, symbol, address, false });
		return;
	}
	if (symbol->ifunc)
		sites_find_implementations(module, symbol->address, &choices);
	VEC_EACH(choice, &choices.list)
		append_hit(search, (struct hit){ module, symbol, *choice, true });
	if (!choices.list.count)
		append_hit(search, (struct hit){ module, symbol, symbol->address, false });
	VEC_FREE(&choices.list);
}

static void search_module(struct search *search, struct module *module)
{
	bool *literal = &search->match->literal[search->is_end];
	size_t count;
	const struct symbol *symbols = module_functions(module, &count);

	for (size_t i = 0; i < count && search->hits.count <= PLAN_MAX_PROBES; i++) {
		enum match fit = pattern_match(&search->pattern, &symbols[i]);

		if (fit == MATCH_EXACT && !*literal) {
			*literal = true;
			search->hits.count = 0;
		}
		if (fit == MATCH_EXACT || (fit == MATCH_GLOB && !*literal))
			add_hit(search, module, &symbols[i]);
	}
	/* Hundreds of libraries may be searched, and with one spec none is needed again. */
	if (search->plan->matches.count == 1 && !search->match->spec->end &&
	    (!search->hits.count || search->hits.items[search->hits.count - 1].module != module))
		module_forget_functions(module);
}

static void warn_of_unnamed_clone(const struct search *search, const struct hit *hit)
{
	const char *file = module_name(hit->module);
	uint64_t clone = module_find_unnamed_clone(hit->module, hit->address,
						   hit->module == search->process->executable);

	if (clone)
		plan_note(search->plan, true,
			  "%s is stripped, and the function at 0x%" PRIx64 " may be the compiler's "
			  "clone of %s, whose calls are not seen: supply its debug file, or add "
			  "-c %s:0x%" PRIx64,
			  file, clone, search->pattern.text, file, clone);
}

/* What the compiler did to a function that its node does not show. */
static void warn_of_copies(const struct search *search, const struct hit *hit)
{
	enum symbol_part part = symbol_part(hit->symbol);

	if (search->match->literal[search->is_end] &&
	    (part == PART_BODY ||
	     (part == PART_WHOLE && module_count_inlined(hit->module, hit->address))))
		plan_note(search->plan, true,
			  "%s is partly inlined in %s, and the inlined calls are not seen: "
			  "build it with __attribute__((noinline)) to count them all",
			  search->pattern.text, module_name(hit->module));
	if (search->match->literal[search->is_end] && !hit->symbol->ifunc)
		warn_of_unnamed_clone(search, hit);
	if (part != PART_WHOLE && spec_reads_arguments(search->match->spec))
		plan_note(search->plan, true,
			  "%s is the compiler's own copy of a function, whose arguments may have "
			  "moved: build it with __attribute__((noipa)) to be sure of them",
			  hit->symbol->name);
}

static int add_hits(struct search *search, struct cbt_error *error)
{
	struct cbt_error first = { 0 };
	size_t failures = 0;

	VEC_EACH(hit, &search->hits) {
		if (!meter_step(search->plan->meter, "decoding functions in",
				module_name(hit->module), hit - search->hits.items,
				search->hits.count))
			break;
		if (add_function(search->plan, search->match, search->is_end, hit,
				 failures ? NULL : &first))
			failures++;
		else
			warn_of_copies(search, hit);
	}
	if (!failures)
		return 0;
	if (failures == search->hits.count && search->match->literal[search->is_end])
		return fail(error, "%s", first.message);
	plan_note(search->plan, true, "skipped %zu of the %zu functions that match %s; %s",
		  failures, search->hits.count, search->pattern.text, first.message);
	return 0;
}

static int add_named(struct plan *plan, struct spec_match *match, bool is_end,
		     const struct process *process, const struct modules *modules,
		     struct cbt_error *error)
{
	struct search search = {
		.plan = plan, .match = match, .process = process, .is_end = is_end
	};
	int result;

	pattern_init(&search.pattern, is_end ? match->spec->end : match->spec->name);
	VEC_EACH(module, &modules->list)
		if (meter_step(plan->meter, "reading the symbols of", module_name(*module),
			       module - modules->list.items, modules->list.count))
			search_module(&search, *module);
	if (search.hits.count > PLAN_MAX_CALLBACKS)
		result = fail(error,
			      "'%s' matches more than %d functions: narrow it, or put LIB: before "
			      "it; `cbtrace list` shows what a glob matches",
			      match->spec->text, PLAN_MAX_CALLBACKS);
	else
		result = add_hits(&search, error);
	if (result == 0 && match->literal[is_end] && search.hits.count > 1 &&
	    !search.hits.items[0].optional && match->spec->kind == SPEC_FUNCTION && !match->is_mark)
		plan_note(plan, false, "%zu functions are called %s: each has a node of its own",
			  search.hits.count, search.pattern.text);
	VEC_FREE(&search.hits);
	return result;
}

static int add_in_modules(struct plan *plan, struct spec_match *match,
			  const struct process *process, const struct modules *modules,
			  struct cbt_error *error)
{
	switch (match->spec->kind) {
	case SPEC_ADDRESS:
		return add_address(plan, match, modules, error);
	case SPEC_USDT:
		VEC_EACH(module, &modules->list)
			if (usdt_add_module(plan, match, *module, error))
				return -1;
		return 0;
	default:
		if (add_named(plan, match, false, process, modules, error))
			return -1;
		return match->spec->end ? add_named(plan, match, true, process, modules, error) : 0;
	}
}

int match_add_modules(struct plan *plan, struct spec_match *match, const struct process *process,
		      const struct modules *fresh, struct cbt_error *error)
{
	struct modules named = { 0 };
	int result = 0;

	if (!spec_names_code(match->spec))
		return 0;
	VEC_EACH(module, &fresh->list) {
		struct module **added;

		if (!library_matches(match->spec->library, process, *module))
			continue;
		added = plan_allocated(plan, VEC_ADD(&named.list));
		if (added)
			*added = *module;
	}
	if (named.list.count) {
		match->library_seen = true;
		result = add_in_modules(plan, match, process, &named, error);
	}
	VEC_FREE(&named.list);
	return result;
}
