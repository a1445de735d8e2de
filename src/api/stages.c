#include "base/error.h"
#include "model/snapshot.h"

#include <cbtrace/report.h>

static int fail_index(size_t index, struct cbt_error *error)
{
	return fail_usage(error, "there is no stage %zu; record stages in order from 0", index);
}

int cbt_snapshot_set_stage(struct cbt_snapshot *snapshot, size_t index, const char *command,
			   int status, struct cbt_error *error)
{
	struct stage *stage;

	if (index > snapshot->stages.count)
		return fail_index(index, error);
	command = snapshot_text(snapshot, command ?: "");
	if (!command || (index == snapshot->stages.count && !VEC_ADD(&snapshot->stages)))
		return fail_memory(error);
	stage = &snapshot->stages.items[index];
	stage->command = command;
	stage->status = status;
	stage->values.count = 0;
	return 0;
}

int cbt_snapshot_set_value(struct cbt_snapshot *snapshot, size_t index, const char *key,
			   const char *value, struct cbt_error *error)
{
	struct named_value given = { snapshot_text(snapshot, key), snapshot_text(snapshot, value) };
	struct named_value *slot = NULL;
	struct stage *stage;

	if (index >= snapshot->stages.count)
		return fail_index(index, error);
	if (!given.name || (value && !given.value))
		return fail_memory(error);
	stage = &snapshot->stages.items[index];
	VEC_EACH(known, &stage->values)
		if (known->name == given.name)
			slot = known;
	slot = slot ?: VEC_ADD(&stage->values);
	if (!slot)
		return fail_memory(error);
	*slot = given;
	return 0;
}
