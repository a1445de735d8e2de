#include "cli/commands.h"
#include "cli/follow.h"
#include "cli/message.h"
#include "cli/session.h"

static int attach(struct session *session)
{
	struct cbt_snapshot *run;
	struct cbt_error error;
	pid_t pid = cbt_find_process(session->args->process, &error);
	int status;

	if (pid < 0 || session_start(session, pid, 0, &error))
		return say_error(&error);
	if (session_wait(session, cbt_trace_exit_fd(session->trace), -1) == WAKE_EXIT)
		say("process %d exited", pid);
	run = session_stop(session);
	if (!run)
		return STATUS_ERROR;
	output_save(&session->output, run);
	session_print_last(session, run);
	status = session_conclude(session, run);
	cbt_snapshot_free(run);
	return status;
}

int attach_run(struct args *args)
{
	struct session session;
	int status = session_open(&session, args);

	if (!status)
		status = args->follow ? follow(&session) : attach(&session);
	session_close(&session);
	return status;
}
