#include "cli/commands/diff.h"

#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"

int diff_command(struct args *args)
{
	struct cbt_snapshot *before, *after = NULL;
	struct cbt_error error;
	struct output output;
	int status = output_prepare(&output, args);

	if (status)
		return status;
	before = input_load(args, args->operands.items[0], &error);
	if (before)
		after = input_load(args, args->operands.items[1], &error);
	if (!after ||
	    (cbt_snapshot_diff(before, after, args->render, stdout, &error) && !ferror(stdout)))
		status = say_error(&error);
	else
		status = flush_stdout();
	cbt_snapshot_free(before);
	cbt_snapshot_free(after);
	return status;
}
