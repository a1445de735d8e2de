#include "cli/commands/report.h"

#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"

int report_command(struct args *args)
{
	struct cbt_snapshot *snapshot;
	struct cbt_error error;
	struct output output;
	int status = output_prepare(&output, args);

	if (status)
		return status;
	snapshot = input_load(args, args->operands.items[0], &error);
	if (!snapshot)
		return say_error(&error);
	status = output_report(&output, snapshot);
	cbt_snapshot_free(snapshot);
	return status;
}
