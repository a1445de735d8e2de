/* The names of OBS's scopes, and the false roots that a late attach leaves. */
#include "trace/ledger.h"

#include <string.h>

#define LONGEST_NAME 512

struct scope_key {
	uint64_t pid, name;
};

void scopes_on_name(struct cbt_trace *trace, const struct scope_record *record)
{
	struct scope_key key = { record->pid, record->name };
	const struct target *target = targets_find(trace, (pid_t)record->pid);
	char text[LONGEST_NAME] = "", **name;

	name = table_get(&trace->scope_names, &key, sizeof(key), sizeof(*name));
	if (!name || *name)
		return;
	memcpy(text, record->text, sizeof(record->text));
	/* BPF cannot read a page that is not resident yet, nor much text. */
	if (target && (!*text || strlen(text) == sizeof(record->text) - 1))
		process_read(target->process, record->name, text, sizeof(text) - 1);
	if (*text)
		*name = strdup(text);
}

uint64_t scope_identity(const struct node_entry *node)
{
	return node->alias ? node->alias : node->name;
}

const char *scope_name(const struct cbt_trace *trace, const struct node_entry *node)
{
	struct scope_key key = { node->pid, scope_identity(node) };
	char **name = table_find(&trace->scope_names, &key, sizeof(key));

	return name && *name ? *name : "(unnamed)";
}

/* It ran only before an end that matched nothing, and has been somebody's child ever since. */
bool scope_is_leftover(const struct cbt_trace *trace, uint32_t id)
{
	const struct state *state = trace->kernel->state;
	const struct node_entry *root = &state->nodes[id];

	if (root->callback != SCOPE_CALLBACK_ID || root->parent != NONE ||
	    root->last_start > state->early_unmatched_end)
		return false;
	for (uint32_t other = id + 1; other < MAX_NODES && other < state->node_count; other++) {
		const struct node_entry *twin = &state->nodes[other];

		if (twin->parent != NONE && twin->pid == root->pid && twin->name == root->name &&
		    twin->first_start > root->last_start)
			return true;
	}
	return false;
}

void scopes_free(struct cbt_trace *trace)
{
	TABLE_EACH(char *, name, &trace->scope_names)
		free(*name);
	table_free(&trace->scope_names);
}
