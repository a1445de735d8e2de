#include "model/merge.h"

#include "model/merge_graphs.h"
#include "model/merge_nodes.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct merge {
	struct cbt_snapshot *into;
	const struct cbt_snapshot *from;
	int *new_ids;
	struct table renamed; /* from a module's name in FROM to its name in INTO */
	VEC(struct stack_frame) frames;
	int64_t offset_ns;
};

/* Appends a copy of *ITEM and returns it, or notes that memory has run out. */
#define APPEND(merge, vec, item)                                                                   \
	((__typeof__((vec)->items))copy_item(merge, VEC_ADD(vec), item, sizeof(*(item))))

static void *copy_item(struct merge *merge, void *to, const void *from, size_t size)
{
	merge->into->out_of_memory |= !to;
	return to ? memcpy(to, from, size) : NULL;
}

static void take_text(struct merge *merge, const char **text)
{
	*text = snapshot_text(merge->into, *text);
}

static void take_node(struct merge *merge, int *id)
{
	if (*id != NO_NODE)
		*id = merge->new_ids[*id];
}

static void take_stack(struct merge *merge, const struct stack **stack)
{
	if (!*stack)
		return;
	merge->frames.count = 0;
	for (size_t i = 0; i < (*stack)->count; i++) {
		struct stack_frame *frame = APPEND(merge, &merge->frames, &(*stack)->frames[i]);
		const char **name =
			frame ? table_find(&merge->renamed, &frame->module, sizeof(char *)) : NULL;

		if (name)
			frame->module = *name;
	}
	*stack = snapshot_stack(merge->into, merge->frames.items, merge->frames.count,
				(*stack)->truncated);
}

/* Another build of a file keeps a name of its own, so that its frames keep their build id. */
static void merge_module(struct merge *merge, struct table *builds, struct module_info module)
{
	const char *original = module.name, **build, **renamed;
	char name[512];

	take_text(merge, &module.name);
	take_text(merge, &module.path);
	take_text(merge, &module.build_id);
	build = table_find(builds, &module.name, sizeof(char *));
	if (build && *build != module.build_id) {
		snprintf(name, sizeof(name), "%.400s#%.8s", original, module.build_id ?: "unknown");
		module.name = snapshot_text(merge->into, name);
		renamed = table_get(&merge->renamed, &original, sizeof(char *), sizeof(char *));
		merge->into->out_of_memory |= !renamed;
		if (renamed)
			*renamed = module.name;
		build = table_find(builds, &module.name, sizeof(char *));
	}
	if (!build)
		APPEND(merge, &merge->into->modules, &module);
}

static void merge_modules(struct merge *merge)
{
	struct table builds = { 0 };

	VEC_EACH(module, &merge->into->modules) {
		const char **build =
			table_get(&builds, &module->name, sizeof(char *), sizeof(char *));

		copy_item(merge, build, &module->build_id, sizeof(char *));
	}
	VEC_EACH(module, &merge->from->modules)
		merge_module(merge, &builds, *module);
	table_free(&builds);
}

/* After the modules: a build that both have has its code already. */
static void merge_plugin_code(struct merge *merge)
{
	struct table known = { 0 };

	VEC_EACH(code, &merge->into->plugin_code)
		merge->into->out_of_memory |=
			!table_get(&known, code, offsetof(struct plugin_code, plugin), 1);
	VEC_EACH(original, &merge->from->plugin_code) {
		const char **renamed =
			table_find(&merge->renamed, &original->module, sizeof(char *));
		struct plugin_code code = *original;

		code.module = renamed ? *renamed : snapshot_text(merge->into, code.module);
		code.plugin = snapshot_plugin(merge->into, code.plugin);
		if (!table_find(&known, &code, offsetof(struct plugin_code, plugin)))
			APPEND(merge, &merge->into->plugin_code, &code);
	}
	table_free(&known);
}

static void merge_findings(struct merge *merge)
{
	VEC_EACH(original, &merge->from->findings) {
		struct finding *finding = APPEND(merge, &merge->into->findings, original);

		if (!finding)
			return;
		take_text(merge, &finding->name);
		take_text(merge, &finding->detail);
		take_text(merge, &finding->inside);
		take_node(merge, &finding->node);
		take_stack(merge, &finding->stack);
		finding->duration = (struct cbt_hist){ 0 };
		merge->into->out_of_memory |= !hist_merge(&finding->duration, &original->duration);
	}
	VEC_EACH(original, &merge->from->samples) {
		struct sample sample = *original;

		take_node(merge, &sample.node);
		take_stack(merge, &sample.stack);
		APPEND(merge, &merge->into->samples, &sample);
	}
}

static void take_thread(struct merge *merge, struct thread_info *thread)
{
	take_text(merge, &thread->comm);
	take_text(merge, &thread->policy);
	take_text(merge, &thread->affinity);
}

/* CHAIN is a shallow copy, and becomes a deep one. */
static void take_chain(struct merge *merge, wait_chain *chain)
{
	const wait_chain original = *chain;

	*chain = (wait_chain){ 0 };
	merge->into->out_of_memory |= !VEC_APPEND_ALL(chain, &original);
	VEC_EACH(link, chain) {
		take_thread(merge, &link->thread);
		take_text(merge, &link->detail);
		take_text(merge, &link->woken_by);
		take_stack(merge, &link->stack);
		take_stack(merge, &link->wake_stack);
		take_stack(merge, &link->kernel_stack);
	}
}

/* CALL is a shallow copy of ORIGINAL, or NULL. */
static void take_call(struct merge *merge, struct call *call, const struct call *original)
{
	if (!call)
		return;
	take_node(merge, &call->node);
	take_text(merge, &call->detail);
	take_text(merge, &call->policy);
	take_text(merge, &call->woken_by);
	take_stack(merge, &call->stack);
	take_stack(merge, &call->culprit_stack);
	take_thread(merge, &call->culprit);
	take_chain(merge, &call->chain);
	call->start_ns += merge->offset_ns;
	call->episode_start_ns += merge->offset_ns;
	memset(&call->hot_spots, 0, sizeof(call->hot_spots));
	memset(&call->spans, 0, sizeof(call->spans));
	VEC_EACH(original_spot, &original->hot_spots) {
		struct hot_spot spot = *original_spot;

		take_stack(merge, &spot.stack);
		APPEND(merge, &call->hot_spots, &spot);
	}
	VEC_EACH(original_span, &original->spans) {
		struct span span = *original_span;

		take_text(merge, &span.name);
		take_node(merge, &span.node);
		span.start_ns += merge->offset_ns;
		APPEND(merge, &call->spans, &span);
	}
}

static void merge_timeline(struct merge *merge)
{
	struct cbt_snapshot *into = merge->into;

	VEC_EACH(call, &merge->from->late_calls)
		take_call(merge, APPEND(merge, &into->late_calls, call), call);
	VEC_EACH(call, &merge->from->slowest_calls)
		take_call(merge, APPEND(merge, &into->slowest_calls, call), call);
	VEC_EACH(original, &merge->from->open_calls) {
		struct open_call call = *original;

		take_node(merge, &call.node);
		take_text(merge, &call.waiting_in);
		take_text(merge, &call.holder_comm);
		take_stack(merge, &call.stack);
		APPEND(merge, &into->open_calls, &call);
	}
	VEC_EACH(original, &merge->from->incidents) {
		struct incident incident = *original;

		take_text(merge, &incident.detail);
		take_text(merge, &incident.by_comm);
		incident.start_ns += merge->offset_ns;
		APPEND(merge, &into->incidents, &incident);
	}
	VEC_EACH(original, &merge->from->marks) {
		struct mark mark = *original;

		take_text(merge, &mark.text);
		mark.at_ns += merge->offset_ns;
		APPEND(merge, &into->marks, &mark);
	}
	into->mark_count += merge->from->mark_count;
}

static void merge_graphs_and_glitches(struct merge *merge)
{
	struct cbt_snapshot *into = merge->into;
	int *new_graphs = calloc(merge->from->graphs.count + 1, sizeof(*new_graphs));

	into->out_of_memory |= !new_graphs;
	if (!new_graphs)
		return;
	merge_graphs(into, merge->from, merge->new_ids, new_graphs);
	VEC_EACH(original, &merge->from->glitches) {
		struct glitch *glitch = APPEND(merge, &into->glitches, original);

		if (!glitch)
			break;
		glitch->graph = new_graphs[original->graph];
		glitch->at_ns += merge->offset_ns;
		memset(&glitch->path, 0, sizeof(glitch->path));
		take_chain(merge, &glitch->chain);
		into->out_of_memory |= !VEC_APPEND_ALL(&glitch->path, &original->path);
		VEC_EACH(step, &glitch->path) {
			take_text(merge, &step->name);
			step->start_ns += merge->offset_ns;
		}
	}
	free(new_graphs);
}

static void take_samples(struct merge *merge, code_sample_list *samples)
{
	const code_sample_list original = *samples;

	*samples = (code_sample_list){ 0 };
	merge->into->out_of_memory |= !VEC_APPEND_ALL(samples, &original);
	VEC_EACH(code, samples) {
		take_text(merge, &code->module);
		take_text(merge, &code->function);
	}
}

/* Each run's pipelines stay apart, so that a good run does not hide one that fell behind. */
static void merge_pipelines(struct merge *merge)
{
	VEC_EACH(original, &merge->from->pipelines) {
		struct pipeline *pipeline = APPEND(merge, &merge->into->pipelines, original);

		if (!pipeline)
			return;
		take_text(merge, &pipeline->name);
		take_text(merge, &pipeline->live);
		memset(&pipeline->stages, 0, sizeof(pipeline->stages));
		merge->into->out_of_memory |= !VEC_APPEND_ALL(&pipeline->stages, &original->stages);
		VEC_EACH(stage, &pipeline->stages) {
			take_text(merge, &stage->name);
			take_node(merge, &stage->node);
			take_samples(merge, &stage->samples);
			stage->first_drop_ns += stage->dropped ? merge->offset_ns : 0;
			stage->first_error_ns += stage->errors ? merge->offset_ns : 0;
			stage->active_from_ns += stage->active_ns ? merge->offset_ns : 0;
		}
	}
}

/* Each run's threads stay apart, since each is judged against the length of its run. */
static void merge_activity(struct merge *merge)
{
	VEC_EACH(original, &merge->from->activity) {
		struct thread_activity *thread = APPEND(merge, &merge->into->activity, original);

		if (!thread)
			return;
		take_text(merge, &thread->comm);
		take_text(merge, &thread->policy);
		take_text(merge, &thread->main_wait);
		take_stack(merge, &thread->wait_stack);
		take_chain(merge, &thread->stall_chain);
		take_samples(merge, &thread->samples);
		memset(&thread->stalls, 0, sizeof(thread->stalls));
		merge->into->out_of_memory |= !VEC_APPEND_ALL(&thread->stalls, &original->stalls);
		VEC_EACH(stall, &thread->stalls) {
			stall->start_ns += merge->offset_ns;
			stall->resumed_ns += merge->offset_ns;
		}
	}
}

static void merge_threads_and_stages(struct merge *merge)
{
	VEC_EACH(original, &merge->from->threads) {
		struct thread_info thread = *original;

		take_thread(merge, &thread);
		take_node(merge, &thread.node);
		APPEND(merge, &merge->into->threads, &thread);
	}
	VEC_EACH(original, &merge->from->stages) {
		struct stage stage = { .command = original->command, .status = original->status };

		take_text(merge, &stage.command);
		VEC_EACH(original_value, &original->values) {
			struct named_value value = *original_value;

			take_text(merge, &value.name);
			take_text(merge, &value.value);
			APPEND(merge, &stage.values, &value);
		}
		if (!APPEND(merge, &merge->into->stages, &stage))
			VEC_FREE(&stage.values);
	}
}

static bool has_setting(const struct cbt_snapshot *snapshot, const struct named_value *wanted)
{
	VEC_EACH(setting, &snapshot->machine)
		if (!text_compare(setting->name, wanted->name))
			return !text_compare(setting->value, wanted->value);
	return false;
}

/* What is said of the whole must be true of each run. */
static void merge_header(struct cbt_snapshot *into, const struct cbt_snapshot *from)
{
	VEC_KEEP(setting, &into->machine, has_setting(from, setting));
	if (into->pid != from->pid)
		into->pid = 0;
	if (text_compare(into->comm, from->comm))
		into->comm = NULL;
	into->target_exited &= from->target_exited;
	into->whole_machine &= from->whole_machine;
	into->started_at = 0;
	into->utc_offset_seconds = 0;
	into->elapsed_ns += from->elapsed_ns;
	if (into->audit != from->audit)
		snapshot_add_warning(into,
				     "the merged runs had different audits; "
				     "findings of the other kinds come from only some of them");
	into->audit &= from->audit;
	into->passive |= from->passive;
	if (!into->samples.count && from->samples.count)
		into->sample_period_ns = from->sample_period_ns;
	if (from->longest_stack_ns > into->longest_stack_ns)
		into->longest_stack_ns = from->longest_stack_ns;
	if (from->keep_late > into->keep_late)
		into->keep_late = from->keep_late;
	VEC_EACH(process, &from->processes)
		snapshot_add_process(into, process->pid, process->comm, process->name);
	VEC_EACH(loss, &from->losses)
		snapshot_add_loss(into, loss->reason, loss->count);
	VEC_EACH(warning, &from->warnings)
		snapshot_add_warning(into, *warning);
}

static int check_mergeable(const struct cbt_snapshot *into, const struct cbt_snapshot *from,
			   struct cbt_error *error)
{
	static const char *const kinds[ORIGIN_COUNT] = { "a trace", "OBS's CSV", "folded stacks" };

	if (into == from)
		return fail_usage(error, "cannot merge a snapshot into itself; load it twice");
	if (into->origin == ORIGIN_OBS_LOG || from->origin == ORIGIN_OBS_LOG)
		return fail(error, "an OBS log has only summary figures, which cannot be added up; "
				   "merge OBS's profiler CSVs");
	if (into->origin != from->origin)
		return fail(error,
			    "cannot merge %s with %s, which measure different things; "
			    "merge files of one kind",
			    kinds[into->origin], kinds[from->origin]);
	if (into->samples.count && from->samples.count &&
	    into->sample_period_ns != from->sample_period_ns)
		return fail(error, "cannot merge runs that were sampled at different rates; "
				   "record them with the same --sample");
	if (into->elapsed_ns + from->elapsed_ns > TIME_MAX / 2)
		return fail(error, "the runs add up to decades; merge fewer");
	return 0;
}

int snapshot_merge(struct cbt_snapshot *into, const struct cbt_snapshot *from,
		   struct cbt_error *error)
{
	struct merge merge = { .into = into, .from = from, .offset_ns = (int64_t)into->elapsed_ns };
	size_t slowest = MAX(into->slowest_calls.count, from->slowest_calls.count);
	int result;

	if (check_mergeable(into, from, error))
		return -1;
	merge.new_ids = calloc(from->nodes.count + 1, sizeof(int));
	if (!merge.new_ids)
		return fail_memory(error);
	result = merge_nodes(into, from, merge.new_ids, error);
	if (!result) {
		merge_header(into, from);
		merge_modules(&merge);
		merge_plugin_code(&merge);
		merge_findings(&merge);
		merge_timeline(&merge);
		merge_threads_and_stages(&merge);
		merge_activity(&merge);
		merge_pipelines(&merge);
		merge_graphs_and_glitches(&merge);
		snapshot_normalise(into);
		while (into->slowest_calls.count > slowest)
			call_free(&into->slowest_calls.items[--into->slowest_calls.count]);
	}
	free(merge.new_ids);
	table_free(&merge.renamed);
	VEC_FREE(&merge.frames);
	return into->out_of_memory ? fail_memory(error) : result;
}
