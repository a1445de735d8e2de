#include "plan/plan.h"

#include "base/text.h"
#include "plan/audits.h"
#include "plan/cycles.h"
#include "plan/goals.h"
#include "plan/presets.h"
#include "plan/spec.h"
#include "plan/threads.h"

#include <stdarg.h>
#include <string.h>

#define MAX_NOTES 1000

void *plan_allocated(struct plan *plan, void *memory)
{
	plan->state->out_of_memory |= !memory;
	return memory;
}

void plan_note(struct plan *plan, bool warning, const char *format, ...)
{
	struct table *said = &plan->state->notes;
	struct plan_note *note;
	char text[1024];
	va_list args;
	void *entry;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_make_printable(text);
	if (said->count >= MAX_NOTES || table_find(said, text, strlen(text)))
		return;
	entry = plan_allocated(plan, table_get(said, text, strlen(text), 1));
	note = entry ? plan_allocated(plan, VEC_ADD(&plan->notes)) : NULL;
	if (note)
		*note = (struct plan_note){ warning, (char *)table_key(entry) };
}

static char *keep_text(struct plan *plan, const char *text)
{
	void *entry = plan_allocated(plan, table_get(&plan->state->texts, text, strlen(text), 1));

	return entry ? (char *)table_key(entry) : NULL;
}

int plan_add_callback(struct plan *plan, const struct callback *callback, struct cbt_error *error)
{
	struct callback *added;
	char *name;

	if (plan->callbacks.count >= PLAN_MAX_CALLBACKS)
		return fail(error, "there are more than %d callbacks: narrow the specs",
			    PLAN_MAX_CALLBACKS);
	name = keep_text(plan, callback->name);
	if (!name || !plan_allocated(plan, VEC_ADD(&plan->state->origins)))
		return fail_memory(error);
	added = plan_allocated(plan, VEC_ADD(&plan->callbacks));
	if (!added) {
		plan->state->origins.count--;
		return fail_memory(error);
	}
	*added = *callback;
	added->name = name;
	return (int)plan->callbacks.count - 1;
}

int plan_add_probe(struct plan *plan, const struct probe *probe, struct cbt_error *error)
{
	const uint64_t key[] = { (uintptr_t)probe->module, probe->site.address, probe->role,
				 (uint64_t)probe->callback };
	const char *name = probe->name ? keep_text(plan, probe->name) : NULL;
	struct probe *added;

	if (table_find(&plan->state->probes, key, sizeof(key)))
		return 0;
	if (plan->probes.count >= PLAN_MAX_PROBES)
		return fail(error, "that takes more than %d probes: narrow the specs",
			    PLAN_MAX_PROBES);
	plan_allocated(plan, table_get(&plan->state->probes, key, sizeof(key), 1));
	added = plan->state->out_of_memory ? NULL : plan_allocated(plan, VEC_ADD(&plan->probes));
	if (!added)
		return fail_memory(error);
	*added = *probe;
	added->name = name;
	return 0;
}

struct callback callback_of_spec(const struct spec *spec, enum callback_kind kind)
{
	return (struct callback){
		.kind = kind,
		.period_ns = spec->period_ns,
		.deadline_ns = spec->deadline_ns,
		.deadline_share = spec->deadline_share,
		.key = spec->key,
		.client = spec->client,
		.bytes = spec->bytes,
	};
}

static void add_goal(struct plan *plan, struct goal goal)
{
	struct goal *added = plan_allocated(plan, VEC_ADD(&plan->state->goals));

	goal.callback = NO_CALLBACK;
	if (added)
		*added = goal;
}

static bool presets_have_cycles(unsigned presets)
{
	for (size_t i = 0; i < framework_count; i++)
		if (frameworks[i].has_cycles && (presets & framework_bit(&frameworks[i])))
			return true;
	return false;
}

struct plan *plan_new(const struct cbt_options *options, struct cbt_error *error)
{
	static const struct spec any_cycle = { .kind = SPEC_CYCLE, .text = "cycle" };
	struct plan *plan = calloc(1, sizeof(*plan));
	struct plan_state *state = calloc(1, sizeof(*state));
	bool has_cycle = false;

	if (!plan || !state) {
		free(plan);
		free(state);
		fail_memory(error);
		return NULL;
	}
	plan->state = state;
	state->options = options;
	state->automatic = !options->specs.count && !options->presets;
	state->active = options->presets;
	VEC_EACH(spec, &options->specs) {
		add_goal(plan, (struct goal){ .spec = spec });
		has_cycle |= spec->kind == SPEC_CYCLE;
	}
	VEC_EACH(mark, &options->marks)
		add_goal(plan, (struct goal){ .spec = mark, .is_mark = true });
	if (state->automatic || (presets_have_cycles(options->presets) && !has_cycle))
		add_goal(plan, (struct goal){ .spec = &any_cycle, .implied = true });
	if (!state->out_of_memory)
		return plan;
	plan_free(plan);
	fail_memory(error);
	return NULL;
}

void plan_free(struct plan *plan)
{
	struct plan_state *state;

	if (!plan)
		return;
	state = plan->state;
	VEC_EACH(goal, &state->goals)
		VEC_FREE(&goal->matches);
	VEC_FREE(&state->goals);
	VEC_FREE(&state->origins);
	VEC_FREE(&state->hooks);
	table_free(&state->modules);
	table_free(&state->functions);
	table_free(&state->probes);
	table_free(&state->threads);
	table_free(&state->texts);
	table_free(&state->notes);
	table_free(&state->scanned);
	free(state);
	VEC_FREE(&plan->callbacks);
	VEC_FREE(&plan->probes);
	VEC_FREE(&plan->threads);
	VEC_FREE(&plan->notes);
	free(plan);
}

static bool is_bare_function(const struct spec *spec)
{
	return (spec->kind == SPEC_FUNCTION || spec->kind == SPEC_ADDRESS) && !spec->key.wanted &&
	       !spec->client.wanted && !spec->bytes.wanted;
}

struct plan_needs plan_needs(const struct plan *plan)
{
	const struct plan_state *state = plan->state;
	const struct cbt_options *options = state->options;
	struct plan_needs needs = {
		.probes = state->automatic || options->presets || options->audit_alloc ||
			  options->audit_locks,
		.scopes = state->automatic ||
			  (options->presets & framework_bit(framework_of_preset("obs"))),
		.extras = state->automatic || options->presets || options->marks.count,
	};

	VEC_EACH(goal, &state->goals) {
		needs.probes |= !spec_names_threads(goal->spec);
		needs.waits |= goal->spec->kind == SPEC_CYCLE;
		needs.threads |= goal->spec->kind == SPEC_THREAD || goal->implied;
		needs.extras |= !is_bare_function(goal->spec);
	}
	return needs;
}

static void add_if_new(struct plan *plan, struct module *module, struct modules *fresh)
{
	const uintptr_t key = (uintptr_t)module;
	struct module **seen, **added;

	if (!module || module_fd(module) < 0 ||
	    table_find(&plan->state->modules, &key, sizeof(key)))
		return;
	seen = plan_allocated(plan,
			      table_get(&plan->state->modules, &key, sizeof(key), sizeof(key)));
	added = plan_allocated(plan, VEC_ADD(&fresh->list));
	if (seen)
		*seen = module;
	if (added)
		*added = module;
}

static int conclude(struct plan *plan, int result, struct cbt_error *error)
{
	plan->state->first_new_callback = plan->callbacks.count;
	return plan->state->out_of_memory ? fail_memory(error) : result;
}

int plan_add_modules(struct plan *plan, struct process *process, struct cbt_error *error)
{
	struct modules fresh = { 0 };
	int result = 0;

	plan->state->first_new_callback = plan->callbacks.count;
	add_if_new(plan, process->executable, &fresh);
	VEC_EACH(mapping, &process->mappings)
		if (!mapping->gone)
			add_if_new(plan, mapping->module, &fresh);
	if (fresh.list.count) {
		/* These modules do not come again, so one goal's failure must not stop the rest. */
		VEC_EACH(goal, &plan->state->goals)
			if (goal_add_modules(plan, goal, process, &fresh, result ? NULL : error))
				result = -1;
		presets_add_modules(plan, process, &fresh);
		VEC_EACH(module, &fresh.list) {
			audits_add_module(plan, *module);
			module_forget_functions(*module);
		}
	}
	VEC_FREE(&fresh.list);
	if (plan->state->options->exit_method == EXIT_URETPROBE &&
	    process_has_seccomp_filter(process))
		plan_note(plan, true,
			  "%s has a seccomp filter, which can kill it at a uretprobe: "
			  "--exit=auto is safe",
			  process->comm);
	return conclude(plan, result, error);
}

int plan_add_threads(struct plan *plan, struct process *process, struct cbt_error *error)
{
	threads_update(plan, process);
	return conclude(plan, 0, error);
}

int plan_add_watch(struct plan *plan, struct process *process, const struct watch *watch,
		   struct cbt_error *error)
{
	threads_update(plan, process);
	cycles_choose(plan, process, watch);
	presets_find_callbacks(plan, process);
	return conclude(plan, 0, error);
}
