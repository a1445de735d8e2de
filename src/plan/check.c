/* Saying what was chosen, and why something was not. */
#include "base/text.h"
#include "plan/names.h"
#include "plan/nearest.h"
#include "plan/presets.h"
#include "plan/spec.h"
#include "plan/values.h"

#include <string.h>

#define MAX_DESCRIBED 4

static bool is_met(const struct goal *goal)
{
	return goal->found && (!goal->spec->end || goal->found_end);
}

static const struct goal *unmatched_goal(const struct plan *plan, size_t index)
{
	VEC_EACH(goal, &plan->state->goals) {
		bool is_spare = goal->implied && (plan->callbacks.count || plan->state->served);

		if (!is_met(goal) && !is_spare && !goal->is_mark && index-- == 0)
			return goal;
	}
	return NULL;
}

const struct spec *plan_unmatched_spec(const struct plan *plan, size_t index)
{
	const struct goal *goal = unmatched_goal(plan, index);

	return goal ? goal->spec : NULL;
}

void plan_note_unmatched(struct plan *plan, const struct process *process)
{
	const struct goal *goal;
	char nearest[500];

	for (size_t i = 0; (goal = unmatched_goal(plan, i)); i++) {
		const struct spec *spec = goal->spec;

		if (spec_names_threads(spec))
			continue;
		nearest_names(plan, process, spec, goal->found ? spec->end : spec->name, nearest,
			      sizeof(nearest));
		plan_note(plan, true,
			  "%s was not found in any program or library that was loaded%s",
			  spec->text, *nearest ? nearest : "; `cbtrace list` shows the names");
	}
}

static bool has_match_that_ran(const struct goal *goal, const bool *ran)
{
	VEC_EACH(match, &goal->matches)
		if (ran[*match])
			return true;
	return false;
}

void plan_find_spare(const struct plan *plan, const bool *ran, bool *spare)
{
	VEC_EACH(goal, &plan->state->goals)
		VEC_EACH(match, &goal->matches)
			spare[*match] = true;
	VEC_EACH(goal, &plan->state->goals)
		if (!has_match_that_ran(goal, ran))
			VEC_EACH(match, &goal->matches)
				spare[*match] = false;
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

static int check_code(struct plan *plan, const struct goal *goal, const struct process *process,
		      struct cbt_error *error)
{
	const struct spec *spec = goal->spec;
	const char *name = goal->found ? spec->end : spec->name;
	const char *place = spec->library ? spec->library : process->comm;
	bool is_usdt = spec->kind == SPEC_USDT;
	char nearest[500];

	if (spec->library && !goal->library_seen) {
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

static int check_threads(struct plan *plan, const struct goal *goal, const struct process *process,
			 struct cbt_error *error)
{
	const char *name = goal->spec->name;
	struct process_thread thread;
	uint64_t tid;

	if (!name && !plan->callbacks.count && !plan->state->served &&
	    (plan->state->automatic || plan->state->goals.count == 1) &&
	    !plan->state->options->presets)
		return fail(
			error,
			"%s has no periodic thread: it is idle, or driven by events. Start its "
			"stream, or see `cbtrace list -p %d` and name a function or thread with "
			"-c; -c 'cycle:*' waits for a periodic thread",
			process->comm, process->pid);
	if (name && parse_unsigned(name, 10, &tid) &&
	    (tid > INT32_MAX || !process_read_thread(process, (pid_t)tid, &thread)))
		return fail(error, "%s has no thread %.100s: see `cbtrace list -p %d`",
			    process->comm, name, process->pid);
	if (goal->implied && plan->state->automatic)
		return 0;
	if (goal->spec->kind == SPEC_CYCLE && (!name || goal->thread_seen || !strcmp(name, "*")))
		plan_note(plan, true,
			  "%s has found no periodic wait so far: waiting for one; see `cbtrace "
			  "list -p %d`",
			  goal->spec->text, process->pid);
	else
		plan_note(
			plan, true,
			"%s has found no thread so far: waiting for one; see `cbtrace list -p %d`",
			goal->spec->text, process->pid);
	return 0;
}

static int check_preset(struct plan *plan, const struct framework *framework,
			const struct process *process, struct cbt_error *error)
{
	const struct plan_state *state = plan->state;
	unsigned bit = framework_bit(framework);

	/* A stripped executable can hide an audio framework, but not its threads. */
	if (!(state->present & bit) && !(framework->has_cycles && plan->threads.count))
		return fail(error,
			    "%s does not use %s (%s* is not loaded): leave out --preset, or see "
			    "`cbtrace list -p %d`",
			    process->comm, framework->title, framework->libraries[0], process->pid);
	if (!(state->present & bit))
		plan_note(plan, true, "%s has not loaded %s: tracing its periodic threads",
			  process->comm, framework->title);
	else if (!framework->has_cycles && !(state->served & bit))
		plan_note(plan, true, "no %s callback is known so far: waiting for one to be used",
			  framework->title);
	return 0;
}

int plan_check(struct plan *plan, struct process *process, struct cbt_error *error)
{
	for (size_t i = 0; i < framework_count; i++)
		if ((plan->state->options->presets & framework_bit(&frameworks[i])) &&
		    check_preset(plan, &frameworks[i], process, error))
			return -1;
	VEC_EACH(goal, &plan->state->goals) {
		if (is_met(goal))
			continue;
		if (spec_names_threads(goal->spec) ? check_threads(plan, goal, process, error)
						   : check_code(plan, goal, process, error))
			return -1;
	}
	plan->state->started = true;
	return 0;
}

static void describe_callback(const struct plan *plan, size_t index, FILE *out)
{
	const struct callback *callback = &plan->callbacks.items[index];
	const struct origin *origin = &plan->state->origins.items[index];

	if (callback->kind == CALLBACK_THREAD) {
		fprintf(out, "thread %s", callback->name);
	} else if (callback->kind == CALLBACK_CYCLE) {
		fprintf(out, "cycle of %s (%s%stid %d", callback->name,
			origin->framework ? origin->framework->title : "",
			origin->framework ? ", " : "", origin->tid);
		if (callback->period_ns)
			fprintf(out, ", every %s%s", text_time(callback->period_ns).text,
				callback->period_inferred ? ", inferred" : "");
		fputc(')', out);
	} else {
		fprintf(out, "%.80s", callback->name);
		if (origin->framework)
			fprintf(out, " (%s callback)", origin->framework->title);
	}
}

static void describe(const struct plan *plan, FILE *out)
{
	const struct plan_state *state = plan->state;
	const char *separator = "";
	const struct spec *spec;

	for (size_t i = 0; i < framework_count; i++)
		if (frameworks[i].exclusive && (state->active & framework_bit(&frameworks[i]))) {
			fprintf(out, "%s's own scopes", frameworks[i].title);
			separator = ", ";
		}
	for (size_t i = 0; i < plan->callbacks.count && i < MAX_DESCRIBED; i++) {
		fputs(separator, out);
		describe_callback(plan, i, out);
		separator = ", ";
	}
	if (plan->callbacks.count > MAX_DESCRIBED)
		fprintf(out, " and %zu more", plan->callbacks.count - MAX_DESCRIBED);
	if (*separator)
		return;
	for (size_t i = 0; i < MAX_DESCRIBED && (spec = plan_unmatched_spec(plan, i)); i++) {
		fprintf(out, "%s%.80s", separator, state->automatic ? "its callbacks" : spec->text);
		separator = ", ";
	}
	fprintf(out, "%s, once found", *separator ? "" : "its callbacks");
}

void plan_describe(const struct plan *plan, char *text, size_t size)
{
	FILE *out;

	if (!size)
		return;
	memset(text, 0, size);
	out = fmemopen(text, size - 1, "w");
	if (!out)
		return;
	describe(plan, out);
	fclose(out);
	text_make_printable(text);
}
