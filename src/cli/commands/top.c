#include "cli/commands/top.h"

#include "cli/message.h"
#include "cli/top/top.h"

int top_command(struct args *args)
{
	struct cbt_trace *trace = NULL;
	struct cbt_error error;
	pid_t pid;
	int status;

	if (!top_can_run())
		return STATUS_ERROR;
	cbt_options_on_notice(args->trace, top_notice, NULL);
	pid = args->all ? 0 : cbt_find_process(args->process, &error);
	if (pid >= 0)
		trace = cbt_trace_start(args->trace, pid, args->all ? CBT_START_WHOLE_MACHINE : 0,
					&error);
	if (!trace)
		return say_error(&error);
	say_tracing(pid, trace);
	status = top_run(trace, args->interval_ns, args->duration_ns);
	cbt_trace_free(trace);
	return status;
}
