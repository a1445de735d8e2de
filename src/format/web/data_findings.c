/* Findings grouped by what was done. The totals cover every stack; only the worst are listed. */
#include "format/web/data.h"

#define MAX_STACKS_IN_GROUP 50
#define MAX_STACKS 1000

struct group_key {
	const char *name, *detail;
	enum finding_kind kind;
	enum finding_scope scope;
};

struct group {
	const struct finding *first;
	uint64_t count, blocked, errors, time, max, stack_count;
	json_t *stacks;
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

static json_t *stack_json(const struct finding *finding)
{
	const struct stack_frame *caller = finding->stack ? stack_caller(finding->stack) : NULL;

	return json_pack("{si so so so so so ss so}", "node", finding->node, "count",
			 data_number(finding->count), "blocked", data_number(finding->blocked),
			 "errors", data_number(finding->errors), "time",
			 data_number(finding->duration.sum), "max",
			 data_number(finding->duration.max), "caller",
			 caller ? frame_name(caller).text : "[unknown stack]", "stack",
			 data_stack(finding->stack));
}

static bool add_finding(struct table *groups, const struct finding *finding, size_t *listed)
{
	struct group_key key = { finding->name, finding->detail, finding->kind, finding->scope };
	struct group *group = table_get(groups, &key, sizeof(key), sizeof(*group));

	if (!group)
		return false;
	if (!group->first)
		*group = (struct group){ .first = finding, .stacks = json_array() };
	group->count += finding->count;
	group->blocked += finding->blocked;
	group->errors += finding->errors;
	group->time += finding->duration.sum;
	if (finding->duration.max > group->max)
		group->max = finding->duration.max;
	if (group->stack_count++ < MAX_STACKS_IN_GROUP && (*listed)++ < MAX_STACKS)
		group->stacks = data_append(group->stacks, stack_json(finding));
	return true;
}

static json_t *group_json(const struct group *group)
{
	const struct finding *first = group->first;

	return json_pack("{ss ss ss so so so so so so so}", "name", finding_text(first).text,
			 "kind", finding_kind_names[first->kind], "scope",
			 scope_names[first->scope], "count", data_number(group->count), "blocked",
			 data_number(group->blocked), "errors", data_number(group->errors), "time",
			 data_number(group->time), "max", data_number(group->max), "stackCount",
			 data_number(group->stack_count), "stacks", group->stacks);
}

json_t *data_findings(const struct cbt_snapshot *snapshot)
{
	size_t count = snapshot->findings.count, listed = 0;
	const struct finding **sorted = calloc(count + 1, sizeof(const struct finding *));
	struct table groups = { 0 };
	json_t *list;
	bool ok = true;

	if (!sorted)
		return NULL;
	for (size_t i = 0; i < count; i++)
		sorted[i] = &snapshot->findings.items[i];
	qsort(sorted, count, sizeof(const struct finding *), worst_first);
	for (size_t i = 0; ok && i < count; i++)
		ok = add_finding(&groups, sorted[i], &listed);
	list = ok ? json_array() : NULL;
	TABLE_EACH(struct group, group, &groups)
		list = data_append(list, group_json(group));
	table_free(&groups);
	free(sorted);
	return list;
}
