#include "frameworks/set.h"

#include "frameworks/table.h"
#include "plan/modules.h"

static bool is_allowed(const struct cbt_options *options, const struct framework *framework)
{
	return (options_are_automatic(options) && !(framework->add_stages && options->is_gated)) ||
	       options_have_preset(options, framework->preset);
}

void frameworks_init(struct framework_set *set, struct plan *plan, const struct process *process)
{
	*set = (struct framework_set){ .plan = plan, .process = process };
	FRAMEWORKS_EACH(framework) {
		struct framework_use *use = is_allowed(plan->options, framework)
						    ? plan_allocated(plan, VEC_ADD(&set->uses))
						    : NULL;

		if (use)
			*use = (struct framework_use){
				.framework = framework,
				.plan = plan,
				.process = process,
				.is_preset = options_have_preset(plan->options, framework->preset),
			};
		if (use && framework->state_size)
			use->state = plan_allocated(plan, calloc(1, framework->state_size));
	}
}

void frameworks_free(struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		free(use->state);
	VEC_FREE(&set->uses);
	table_free(&set->element_threads);
	table_free(&set->modules);
	hooks_free(&set->hooks);
}

void frameworks_add_needs(const struct cbt_options *options, struct plan_needs *needs)
{
	FRAMEWORKS_EACH(framework) {
		if (options->passive || !is_allowed(options, framework))
			continue;
		hooks_add_needs(framework, needs);
		if (framework->scopes)
			scopes_add_needs(needs);
		if (framework->read_memory)
			use_add_needs(needs);
		if (framework->add_stages)
			pipelines_add_needs(needs);
	}
}

bool frameworks_are_exclusive(const struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		if (use->framework->exclusive && use->present && !use->is_preset &&
		    !set->plan->options->passive)
			return true;
	return false;
}

bool frameworks_have_callbacks(const struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		if (use->served)
			return true;
	return false;
}

bool frameworks_have_callbacks_only(const struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		if (use->is_preset || (use->framework->has_cycles && use->mapped))
			return false;
	return frameworks_have_callbacks(set);
}

bool frameworks_have_mapped_preset(const struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		if (use->is_preset && use->mapped)
			return true;
	return false;
}

static bool is_among(const struct modules *modules, const struct module *module)
{
	VEC_EACH(candidate, &modules->list)
		if (*candidate == module)
			return true;
	return false;
}

static void add_modules(struct framework_set *set, struct framework_use *use,
			const struct modules *fresh)
{
	const struct framework *framework = use->framework;

	VEC_EACH(module, &fresh->list) {
		if (framework->add_stages && !set->plan->options->passive)
			framework->add_stages(use, *module);
		if (!use_is_provided_by(use, *module))
			continue;
		use->present = true;
		use->mapped |= module_name_starts(*module, framework->libraries[0]);
		hooks_place(&set->hooks, use, false);
		if (framework->scopes && !set->plan->options->passive)
			use->served |=
				scopes_add(set->plan, framework->scopes, framework->title, *module);
	}
	if (!use->present || framework->has_cycles || set->plan->options->passive)
		return;
	VEC_EACH(mapping, &set->process->mappings)
		if (framework->read_memory && !mapping->gone && is_among(fresh, mapping->module))
			framework->read_memory(use, mapping);
	hooks_place(&set->hooks, use, true);
}

void frameworks_add_modules(struct framework_set *set)
{
	struct modules fresh = { 0 };

	if (set->uses.count)
		modules_find_fresh(set->plan, &set->modules, set->process, &fresh);
	VEC_EACH(use, &set->uses)
		if (fresh.list.count && !frameworks_are_exclusive(set))
			add_modules(set, use, &fresh);
	VEC_FREE(&fresh.list);
}

static bool has_audio_callback(const struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		if (use->framework->has_cycles && use->served)
			return true;
	return false;
}

void frameworks_find_callbacks(struct framework_set *set)
{
	VEC_EACH(use, &set->uses) {
		const struct framework *framework = use->framework;

		if (!framework->has_cycles || !use->present || has_audio_callback(set))
			continue;
		/* Once is enough: hooks tell of later streams. */
		VEC_EACH(mapping, &set->process->mappings)
			if (framework->read_memory && !use->memory_read && !mapping->gone &&
			    use_is_provided_by(use, mapping->module))
				framework->read_memory(use, mapping);
		use->memory_read = true;
		hooks_place(&set->hooks, use, true);
	}
}

void frameworks_saw_stage(struct framework_set *set, pid_t tid, const char *title,
			  const struct stage_sighting *stage)
{
	VEC_EACH(use, &set->uses) {
		if (use->framework->title != title)
			continue;
		use->runs_stages = set->plan->stages_ran = true;
		use->framework->saw_stage(use, stage);
	}
	if (stage->call <= CALL_PULL)
		plan_allocated(set->plan, table_get(&set->element_threads, &tid, sizeof(tid), 1));
}

enum pipeline_reach frameworks_pipeline_reach(const struct framework_set *set)
{
	enum pipeline_reach reach = PIPELINE_NONE;

	VEC_EACH(use, &set->uses) {
		if (use->expects_stream ||
		    (use->runs_stages && (use->keeps_time || set->plan->options->period_ns)))
			return PIPELINE_OF_PROCESS;
		if (use->runs_stages)
			reach = PIPELINE_OF_ITS_WORKERS;
	}
	return reach;
}

bool frameworks_wait_for_stream(const struct framework_set *set, const struct raw_stack *stack)
{
	VEC_EACH(use, &set->uses)
		for (size_t i = 0;
		     use->has_stages && use->framework->stream_library && i < stack->count; i++)
			if (module_name_starts(stack->frames[i].module,
					       use->framework->stream_library))
				return true;
	return false;
}

void frameworks_count_frames(struct framework_set *set)
{
	VEC_EACH(use, &set->uses)
		if (use->framework->count_frames && use->served)
			use->framework->count_frames(use);
}
