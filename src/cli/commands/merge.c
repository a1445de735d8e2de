#include "cli/commands/merge.h"

#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"

static struct cbt_snapshot *load_all(const struct args *args, struct cbt_error *error)
{
	struct cbt_snapshot *sum = input_load(args, args->operands.items[0], error);

	for (size_t i = 1; sum && i < args->operands.count; i++) {
		const char *path = args->operands.items[i];
		struct cbt_snapshot *next = input_load(args, path, error);
		struct cbt_error cause;

		if (!next || (cbt_snapshot_merge(sum, next, &cause) &&
			      fail(error, "%s: %s", path, cause.message))) {
			cbt_snapshot_free(sum);
			sum = NULL;
		}
		cbt_snapshot_free(next);
	}
	return sum;
}

int merge_command(struct args *args)
{
	struct cbt_snapshot *sum;
	struct cbt_error error;
	struct output output;
	int status = output_prepare(&output, args);

	if (status)
		return status;
	sum = load_all(args, &error);
	if (!sum)
		return say_error(&error);
	status = output_report(&output, sum);
	cbt_snapshot_free(sum);
	return status;
}
