#include "format/web/data_findings.h"

#include "model/figures.h"

#define MAX_STACKS_IN_GROUP 50
#define MAX_STACKS 1000

struct group_key {
	const char *name, *detail;
	enum finding_kind kind;
	enum finding_scope scope;
};

struct group {
	const struct finding *first;
	const struct node *root; /* NULL if it is under several */
	uint64_t count, blocked, errors, time, max, stack_count;
	const struct finding *listed[MAX_STACKS_IN_GROUP];
	size_t listed_count;
};

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = *(const struct finding *const *)left;
	const struct finding *b = *(const struct finding *const *)right;

	if (a->scope != b->scope)
		return COMPARE(a->scope, b->scope);
	if (a->blocked_ns != b->blocked_ns)
		return COMPARE(b->blocked_ns, a->blocked_ns);
	if (a->duration.sum != b->duration.sum)
		return COMPARE(b->duration.sum, a->duration.sum);
	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a, b);
}

static void write_per_call(struct emitter *json, uint64_t count, const struct node *root)
{
	emit_real_item(json, "perCall", root ? ratio(count, node_count(root)) : 0);
}

static void write_stack(struct emitter *json, const struct cbt_snapshot *snapshot,
			const struct finding *finding)
{
	const struct stack_frame *caller = finding->stack ? stack_caller(finding->stack) : NULL;

	emit_object_item(json, NULL);
	emit_signed_item(json, "node", finding->node);
	emit_unsigned_item(json, "count", finding->count);
	write_per_call(json, finding->count, snapshot_root_of(snapshot, finding->node));
	emit_unsigned_item(json, "blocked", finding->blocked);
	emit_unsigned_item(json, "errors", finding->errors);
	emit_unsigned_item(json, "time", finding->duration.sum);
	emit_unsigned_item(json, "max", finding->duration.max);
	emit_text_item(json, "caller", caller ? frame_name(caller).text : "[unknown stack]");
	data_stack(json, "stack", finding->stack);
	emit_close(json, '}');
}

static bool add_finding(struct table *groups, const struct finding *finding,
			const struct node *root, size_t *listed)
{
	struct group_key key = { finding->name, finding->detail, finding->kind, finding->scope };
	struct group *group = table_get(groups, &key, sizeof(key), sizeof(*group));

	if (!group)
		return false;
	if (!group->first)
		*group = (struct group){ .first = finding, .root = root };
	if (group->root != root)
		group->root = NULL;
	group->count += finding->count;
	group->blocked += finding->blocked;
	group->errors += finding->errors;
	group->time += finding->duration.sum;
	if (finding->duration.max > group->max)
		group->max = finding->duration.max;
	if (group->stack_count++ < MAX_STACKS_IN_GROUP && (*listed)++ < MAX_STACKS)
		group->listed[group->listed_count++] = finding;
	return true;
}

static void write_group(struct emitter *json, const struct cbt_snapshot *snapshot,
			const struct group *group)
{
	const struct finding *first = group->first;

	emit_object_item(json, NULL);
	emit_text_item(json, "name", finding_text(first).text);
	emit_text_item(json, "kind", finding_kind_names[first->kind]);
	emit_text_item(json, "scope", scope_names[first->scope]);
	emit_unsigned_item(json, "count", group->count);
	write_per_call(json, group->count, group->root);
	emit_unsigned_item(json, "blocked", group->blocked);
	emit_unsigned_item(json, "errors", group->errors);
	emit_unsigned_item(json, "time", group->time);
	emit_unsigned_item(json, "max", group->max);
	emit_unsigned_item(json, "stackCount", group->stack_count);
	emit_array_item(json, "stacks");
	for (size_t i = 0; i < group->listed_count; i++)
		write_stack(json, snapshot, group->listed[i]);
	emit_close(json, ']');
	emit_close(json, '}');
}

bool data_findings(struct emitter *json, const char *key, const struct cbt_snapshot *snapshot)
{
	size_t count = snapshot->findings.count, listed = 0;
	const struct finding **sorted = calloc(count + 1, sizeof(const struct finding *));
	struct table groups = { 0 };
	bool ok = true;

	if (!sorted)
		return false;
	for (size_t i = 0; i < count; i++)
		sorted[i] = &snapshot->findings.items[i];
	qsort(sorted, count, sizeof(const struct finding *), worst_first);
	for (size_t i = 0; ok && i < count; i++)
		ok = add_finding(&groups, sorted[i], snapshot_root_of(snapshot, sorted[i]->node),
				 &listed);
	emit_array_item(json, key);
	TABLE_EACH(struct group, group, &groups)
		write_group(json, snapshot, group);
	emit_close(json, ']');
	table_free(&groups);
	free(sorted);
	return ok;
}
