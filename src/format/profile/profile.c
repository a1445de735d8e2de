/* The names and paths of the weighted-stack view. */
#include "format/profile/profile.h"

#include "base/error.h"
#include "format/profile/trim.h"
#include "format/profile/weigh.h"
#include "model/names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *measure_name(const struct cbt_snapshot *snapshot, enum measure measure)
{
	static const char *const names[ORIGIN_COUNT][MEASURE_COUNT] = {
		[ORIGIN_TRACE] = { "calls", "wall", "oncpu", "blocked" },
		[ORIGIN_OBS_CSV] = { "calls", "wall" },
		[ORIGIN_FOLDED] = { "samples", "wall" },
	};

	if (measure == MEASURE_WALL && main_measure(snapshot) != MEASURE_WALL)
		return NULL;
	return names[snapshot->origin][measure];
}

enum measure main_measure(const struct cbt_snapshot *snapshot)
{
	bool timeless = snapshot->origin == ORIGIN_FOLDED && !snapshot->sample_period_ns;

	return timeless ? MEASURE_CALLS : MEASURE_WALL;
}

uint32_t profile_name(struct profile *profile, const char *text)
{
	uint32_t *index = table_get(&profile->name_indexes, text, strlen(text), sizeof(*index));
	const char **name;

	if (index && profile->name_indexes.count == profile->names.count)
		return *index;
	name = index && !profile->out_of_memory ? VEC_ADD(&profile->names) : NULL;
	if (!name) {
		profile->out_of_memory = true;
		return 0;
	}
	*name = table_key(index);
	*index = (uint32_t)profile->names.count - 1;
	return *index;
}

static PRINTF_LIKE(2, 3) uint32_t format_name(struct profile *profile, const char *format, ...)
{
	uint32_t index = 0;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0) {
		profile->out_of_memory = true;
	} else {
		index = profile_name(profile, text);
		free(text);
	}
	va_end(arguments);
	return index;
}

static const char *or_unknown(const char *text)
{
	return text && *text ? text : "[unknown]";
}

/* Readers merge by name, so the `run` of one plug-in must be told from that of another. */
static bool name_nodes(struct profile *profile)
{
	struct namesakes {
		const struct node *first;
		bool several_modules;
	} * namesakes;
	struct table by_name = { 0 };
	bool ok = false;

	profile->node_names = calloc(profile->snapshot->nodes.count + 1, sizeof(uint32_t));
	if (!profile->node_names)
		return false;
	VEC_EACH(node, &profile->snapshot->nodes) {
		namesakes = table_get(&by_name, &node->name, sizeof(char *), sizeof(*namesakes));
		if (!namesakes)
			goto out;
		if (!namesakes->first)
			namesakes->first = node;
		namesakes->several_modules |= namesakes->first->module != node->module;
	}
	VEC_EACH(node, &profile->snapshot->nodes) {
		bool qualified;

		namesakes = table_find(&by_name, &node->name, sizeof(char *));
		qualified = namesakes->several_modules && node->module;
		profile->node_names[node->id] = format_name(
			profile, "%s%s%s%s", qualified ? node->module : "", qualified ? "`" : "",
			node->instance ? node_own_name(node).text : or_unknown(node->name),
			node_owner(profile->snapshot, node).text);
	}
	ok = !profile->out_of_memory;
out:
	table_free(&by_name);
	return ok;
}

bool profile_build(struct profile *profile, const struct cbt_snapshot *snapshot)
{
	*profile = (struct profile){ .snapshot = snapshot };
	profile_name(profile, ""); /* pprof wants it first */
	return name_nodes(profile) && profile_weigh(profile) && profile_trim(profile);
}

void profile_free(struct profile *profile)
{
	VEC_FREE(&profile->entries);
	VEC_FREE(&profile->names);
	VEC_FREE(&profile->path);
	table_free(&profile->name_indexes);
	free(profile->node_names);
}

static void add_step(struct profile *profile, enum path_step_kind kind, uint32_t name,
		     const char *module, const struct stack_frame *frame)
{
	struct path_step *step = VEC_ADD(&profile->path);

	if (step)
		*step = (struct path_step){ kind, name, module, frame };
	else
		profile->out_of_memory = true;
}

static void add_note(struct profile *profile, const char *text)
{
	add_step(profile, STEP_NOTE, profile_name(profile, text), NULL, NULL);
}

static void add_finding(struct profile *profile, const struct finding *finding)
{
	const char *detail = finding->detail;
	uint32_t name = format_name(profile, "[%s%s %s%s%s%s]",
				    finding->scope == SCOPE_FRAMEWORK ? "framework " : "",
				    finding_kind_names[finding->kind], or_unknown(finding->name),
				    detail ? "(" : "", detail ? detail : "", detail ? ")" : "");

	add_step(profile, STEP_FINDING, name, NULL, NULL);
}

static uint32_t name_frame(struct profile *profile, const struct stack_frame *frame)
{
	if (frame->function)
		return profile_name(profile, or_unknown(frame->function));
	return format_name(profile, "%s`0x%" PRIx64, or_unknown(frame->module), frame->address);
}

static void add_stack(struct profile *profile, const struct profile_entry *entry)
{
	const struct stack *stack = entry->stack;

	if (!stack) {
		add_note(profile, "[unknown stack]");
		return;
	}
	for (const struct stack_frame *at = stack->frames; at < stack->frames + entry->inside; at++)
		add_step(profile, STEP_CODE, name_frame(profile, at), at->module, at);
	if (stack->truncated && entry->inside == stack->count)
		add_note(profile, "[truncated]");
}

static void add_callbacks(struct profile *profile, const struct profile_entry *entry)
{
	const struct node *nodes = profile->snapshot->nodes.items;

	for (int id = entry->node; id != NO_NODE; id = nodes[id].parent) {
		bool in_stack = id == entry->node && entry->own_frame;

		add_step(profile, STEP_CALLBACK, profile->node_names[id], nodes[id].module,
			 in_stack ? &entry->stack->frames[entry->inside] : NULL);
	}
}

bool profile_path(struct profile *profile, const struct profile_entry *entry)
{
	profile->path.count = 0;
	if (entry->finding)
		add_finding(profile, entry->finding);
	if (entry->finding || entry->sample)
		add_stack(profile, entry);
	if (entry->finding && entry->finding->scope == SCOPE_BETWEEN)
		add_note(profile, "[between callbacks]");
	else
		add_callbacks(profile, entry);
	return !profile->out_of_memory;
}
