#include "plan/plan.h"

#include "base/text.h"
#include "plan/match.h"
#include "plan/syscalls.h"

#include <stdarg.h>
#include <string.h>

#define MAX_NOTES 1000

void *plan_allocated(struct plan *plan, void *memory)
{
	plan->out_of_memory |= !memory;
	return memory;
}

void plan_note(struct plan *plan, bool warning, const char *format, ...)
{
	struct table *said = &plan->said;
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

char *plan_keep_text(struct plan *plan, const char *text)
{
	void *entry = plan_allocated(plan, table_get(&plan->texts, text, strlen(text), 1));

	return entry ? (char *)table_key(entry) : NULL;
}

int plan_add_callback(struct plan *plan, const struct callback *callback, struct cbt_error *error)
{
	struct callback *added;
	char *name;

	if (plan->callbacks.count >= PLAN_MAX_CALLBACKS)
		return fail(error, "there are more than %d callbacks: narrow the specs",
			    PLAN_MAX_CALLBACKS);
	name = plan_keep_text(plan, callback->name);
	added = name ? plan_allocated(plan, VEC_ADD(&plan->callbacks)) : NULL;
	if (!added)
		return fail_memory(error);
	*added = *callback;
	added->name = name;
	return (int)plan->callbacks.count - 1;
}

bool plan_has_room(const struct plan *plan, size_t probes, struct cbt_error *error)
{
	if (plan->probes.count + probes <= PLAN_MAX_PROBES)
		return true;
	fail(error, "that takes more than %d probes: narrow the specs", PLAN_MAX_PROBES);
	return false;
}

struct probe_key {
	uint64_t module, address, role, callback;
};

static struct probe_key key_of(const struct probe *probe)
{
	return (struct probe_key){ (uintptr_t)probe->module, probe->site.address, probe->role,
				   (uint64_t)probe->callback };
}

int plan_find_probe(const struct plan *plan, const struct probe *probe)
{
	const struct probe_key key = key_of(probe);
	const int *index = table_find(&plan->probe_indexes, &key, sizeof(key));

	return index ? *index : -1;
}

int plan_add_probe(struct plan *plan, const struct probe *probe, struct cbt_error *error)
{
	const struct probe_key key = key_of(probe);
	const char *name = probe->name ? plan_keep_text(plan, probe->name) : NULL;
	struct probe *added;
	int *index;

	if (plan_find_probe(plan, probe) >= 0)
		return 0;
	if (!plan_has_room(plan, 1, error))
		return -1;
	index = plan_allocated(plan,
			       table_get(&plan->probe_indexes, &key, sizeof(key), sizeof(*index)));
	if (!index)
		return fail_memory(error);
	added = plan->out_of_memory ? NULL : plan_allocated(plan, VEC_ADD(&plan->probes));
	*index = added ? (int)plan->probes.count - 1 : -1;
	if (!added)
		return fail_memory(error);
	*added = *probe;
	added->name = name;
	return 0;
}

int plan_commit(struct plan *plan, struct cbt_error *error)
{
	plan->committed = plan->callbacks.count;
	return plan->out_of_memory || plan->catalogue.out_of_memory ? fail_memory(error) : 0;
}

static void add_match(struct plan *plan, struct spec_match match)
{
	struct spec_match *added = plan_allocated(plan, VEC_ADD(&plan->matches));

	match.callback = NO_CALLBACK;
	if (added)
		*added = match;
}

struct plan *plan_new(const struct cbt_options *options, struct cbt_error *error)
{
	struct plan *plan = calloc(1, sizeof(*plan));
	bool has_cycle = false;

	if (!plan) {
		fail_memory(error);
		return NULL;
	}
	plan->options = options;
	plan->any_cycle = (struct spec){ SPEC_CYCLE, "cycle", .period_ns = options->period_ns };
	VEC_EACH(spec, &options->specs) {
		add_match(plan, (struct spec_match){ .spec = spec });
		has_cycle |= spec->kind == SPEC_CYCLE;
	}
	VEC_EACH(mark, &options->marks)
		add_match(plan, (struct spec_match){ .spec = mark, .is_mark = true });
	if (options_are_automatic(options) || (options->preset_has_cycles && !has_cycle))
		add_match(plan, (struct spec_match){ .spec = &plan->any_cycle, .implied = true });
	if (!syscalls_add(plan, error) && !plan_commit(plan, error))
		return plan;
	plan_free(plan);
	return NULL;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	VEC_EACH(match, &plan->matches)
		VEC_FREE(&match->functions);
	VEC_FREE(&plan->matches);
	VEC_FREE(&plan->leases);
	VEC_FREE(&plan->callbacks);
	VEC_FREE(&plan->probes);
	VEC_FREE(&plan->threads);
	VEC_FREE(&plan->notes);
	VEC_FREE(&plan->backlogs);
	VEC_FREE(&plan->hangs);
	VEC_FREE(&plan->live_signs);
	VEC_FREE(&plan->frame_counts);
	table_free(&plan->modules);
	table_free(&plan->symbols);
	table_free(&plan->functions);
	table_free(&plan->plugin_hooks);
	VEC_FREE(&plan->successors);
	catalogue_free(&plan->catalogue);
	table_free(&plan->probe_indexes);
	table_free(&plan->texts);
	table_free(&plan->said);
	free(plan);
}
