#include "cli/commands/check.h"

#include "cli/gate.h"
#include "cli/input.h"
#include "cli/message.h"

int check_command(struct args *args)
{
	struct cbt_snapshot *snapshot;
	struct cbt_error error;
	struct output output;
	int status = gate_prepare(args);

	if (status || (status = output_prepare(&output, args)))
		return status;
	snapshot = input_load(args, args->operands.items[0], &error);
	if (!snapshot)
		return say_error(&error);
	status = gate_apply(&output, snapshot);
	cbt_snapshot_free(snapshot);
	return status ? status : output_status(&output);
}
