#include "collect/recording.h"

#include "plan/check.h"

#include <unistd.h>

static void find_shown(struct recording *recording, const struct accumulator *run, bool *ran)
{
	VEC_EACH(open, &recording->open_calls)
		recording->shown[open->call.node] = true;
	for (uint32_t id = MAX_NODES; id--;) {
		const struct node_facts *node = node_at(&recording->nodes, id);

		recording->shown[id] = node && (recording->shown[id] || run->nodes[id]);
		if (!recording->shown[id])
			continue;
		ran[node->entry.callback] = true;
		if (node->entry.parent != NONE)
			recording->shown[node->entry.parent] = true;
	}
}

static bool list_idle_roots(const struct plan *plan, const bool *ran, struct recording *recording)
{
	bool spare[MAX_CALLBACKS] = { 0 }, enough_memory = true;
	struct idle_root root = { 0 };

	plan_find_spare(plan, ran, spare);
	for (root.callback = 0; root.callback < (int)plan->callbacks.count; root.callback++) {
		root.spare = spare[root.callback];
		if (!ran[root.callback] && !plan->callbacks.items[root.callback].optional)
			enough_memory &= VEC_APPEND(&recording->idle_roots, &root, 1);
	}
	/* With no options, nobody asked for the cycle that was not found. */
	if (options_are_automatic(plan->options))
		return enough_memory;
	root = (struct idle_root){ .callback = NO_CALLBACK };
	for (size_t i = 0; (root.spec = plan_unmatched_spec(plan, i)); i++)
		enough_memory &= VEC_APPEND(&recording->idle_roots, &root, 1);
	return enough_memory;
}

bool recording_choose_nodes(struct recording *recording, const struct plan *plan,
			    const struct accumulator *run)
{
	bool ran[MAX_CALLBACKS] = { 0 };

	find_shown(recording, run, ran);
	recording->watched_forbidden = plan_watches_forbidden(plan);
	return list_idle_roots(plan, ran, recording) &&
	       plugin_lists_copy(&recording->plugins, &plan->catalogue.lists);
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	accumulator_free(recording->measured);
	VEC_FREE(&recording->nodes);
	VEC_FREE(&recording->callbacks);
	VEC_FREE(&recording->idle_roots);
	VEC_FREE(&recording->sites);
	VEC_FREE(&recording->backlogs);
	VEC_FREE(&recording->hangs);
	VEC_FREE(&recording->live_signs);
	VEC_FREE(&recording->open_calls);
	VEC_FREE(&recording->stacks);
	plugin_lists_free(&recording->plugins);
	copied_books_free(&recording->books);
	roster_free(&recording->roster);
	VEC_FREE(&recording->warnings);
	free(recording);
}

bool is_tracer_pid(const struct recording *recording, pid_t pid)
{
	return pid && (pid == getpid() || pid == recording->catchers);
}
