#include "cli/recording/follow.h"

#include "cli/message.h"
#include "launch/wait.h"

#include <string.h>
#include <sys/param.h>

#define SEARCH_NS (200 * MILLISECOND)
#define MAX_RETRY_NS (30 * SECOND)

struct follower {
	struct recording *recording;
	struct cbt_snapshot *absent; /* what is reported before the first life */
	struct cbt_error last_obstacle;
	uint64_t save_at, retry_ns;
};

/* Otherwise a missing privilege would look like a process that is not ready yet. */
static bool machine_can_trace(void)
{
	FILE *nowhere = fopen("/dev/null", "we");
	bool can = !nowhere || cbt_doctor(nowhere);

	if (nowhere)
		fclose(nowhere);
	return can;
}

static const struct cbt_snapshot *run_so_far(const struct follower *follower)
{
	return follower->recording->earlier ? follower->recording->earlier : follower->absent;
}

/* The files say that the target is down, and their age that cbtrace is not. False at the end. */
static bool idle(struct follower *follower, uint64_t delay_ns)
{
	struct recording *recording = follower->recording;
	const int fds[] = { recording->signals.stop, recording->signals.request };
	uint64_t until = MIN(wait_after(delay_ns), recording->end_at);
	uint64_t interval = recording->args->interval_ns;

	do {
		int ready, signal;

		if (wait_now() >= follower->save_at) {
			output_save(&recording->output, run_so_far(follower));
			follower->save_at = interval ? wait_after(interval) : NEVER;
		}
		ready = wait_readable(fds, 2, MIN(until, follower->save_at));
		signal = ready < 0 ? 0 : signals_take(fds[ready]);
		if (ready == 0)
			return false;
		if (signal == SIGUSR2) {
			cbt_snapshot_free(recording->earlier);
			recording->earlier = NULL;
		}
		if (signal == SIGUSR1 && recording->output.repeats)
			output_print(&recording->output, run_so_far(follower));
		if (signal)
			follower->save_at = 0;
	} while (wait_now() < until);
	return wait_now() < recording->end_at;
}

/* 1 once attached, 0 if the run ended first, -1 for what waiting cannot mend. */
static int attach_when_ready(struct follower *follower, struct cbt_error *error)
{
	const char *name = follower->recording->args->process;
	uint64_t delay_ns;

	follower->last_obstacle.message[0] = '\0';
	follower->retry_ns = SEARCH_NS;
	do {
		pid_t pid = cbt_find_process(name, error);

		if (pid >= 0 && !recording_start(follower->recording, pid, 0, error))
			return 1;
		if (error->status == CBT_BAD_USAGE)
			return -1;
		if (strcmp(error->message, follower->last_obstacle.message) != 0)
			say("waiting for %s: %s", name, error->message);
		follower->last_obstacle = *error;
		/* A process that has just started may have no callbacks yet. Each try costs more.
		 */
		delay_ns = pid < 0 ? SEARCH_NS : follower->retry_ns;
		follower->retry_ns = pid < 0 ? SEARCH_NS : MIN(2 * delay_ns, MAX_RETRY_NS);
	} while (idle(follower, delay_ns));
	return 0;
}

/* Traces until the process exits, and returns whether to wait for another. */
static bool trace_one_life(struct follower *follower)
{
	struct recording *recording = follower->recording;
	struct cbt_snapshot *run;
	bool exited;

	recording_save(recording);
	exited = recording_wait(recording, cbt_trace_exit_fd(recording->trace), -1) == WAKE_EXIT;
	run = recording_stop(recording);
	if (!run)
		return false;
	cbt_snapshot_free(recording->earlier);
	recording->earlier = run;
	if (!exited)
		return false;
	output_save(&recording->output, run);
	recording_end_trace(recording);
	say("%s exited", recording->args->process);
	return idle(follower, SEARCH_NS);
}

int follow(struct recording *recording)
{
	struct follower follower = { .recording = recording };
	struct cbt_error error;
	int attached, status;

	if (!machine_can_trace()) {
		say("cannot trace here: run it with sudo, or see cbtrace doctor");
		return STATUS_ERROR;
	}
	follower.absent = cbt_snapshot_of_absent(recording->args->process, &error);
	if (!follower.absent)
		return say_error(&error);
	if (recording->args->duration_ns)
		recording->end_at = wait_after(recording->args->duration_ns);
	do
		attached = attach_when_ready(&follower, &error);
	while (attached > 0 && trace_one_life(&follower));
	if (attached < 0) {
		status = say_error(&error);
	} else {
		output_save(&recording->output, run_so_far(&follower));
		recording_print_last(recording, run_so_far(&follower));
		status = recording_conclude(recording, run_so_far(&follower));
	}
	cbt_snapshot_free(follower.absent);
	return status;
}
