#include "cli/commands/attach.h"

#include "cli/message.h"
#include "cli/recording/follow.h"
#include "cli/recording/recording.h"

static int attach(struct recording *recording)
{
	struct cbt_snapshot *run;
	struct cbt_error error;
	bool all = recording->args->all;
	pid_t pid = all ? 0 : cbt_find_process(recording->args->process, &error);
	int status;

	if (pid < 0 || recording_start(recording, pid, all ? CBT_START_WHOLE_MACHINE : 0, &error))
		return say_error(&error);
	if (recording_wait(recording, cbt_trace_exit_fd(recording->trace), -1) == WAKE_EXIT)
		say("process %d exited", pid);
	run = recording_stop(recording);
	if (!run)
		return STATUS_ERROR;
	output_save(&recording->output, run);
	recording_print_last(recording, run);
	status = recording_conclude(recording, run);
	cbt_snapshot_free(run);
	return status;
}

int attach_command(struct args *args)
{
	struct recording recording;
	int status = recording_open(&recording, args);

	if (!status)
		status = args->follow ? follow(&recording) : attach(&recording);
	recording_close(&recording);
	return status;
}
