#include "cli/recording/recording.h"

#include "cli/commands.h"
#include "cli/gate.h"
#include "cli/message.h"
#include "cli/recording/stages.h"
#include "launch/wait.h"

#include <sys/param.h>
#include <unistd.h>

#define PROGRESS_NS (250 * MILLISECOND)

static bool launching(const struct recording *recording)
{
	return recording->args->command->bit == LAUNCH;
}

int recording_open(struct recording *recording, struct args *args)
{
	int status;

	*recording = (struct recording){ .args = args, .end_at = NEVER };
	if (!signals_open(&recording->signals, launching(recording))) {
		say("cannot take signals: %m");
		return STATUS_ERROR;
	}
	signals_begin_start_up(launching(recording) ? 0 : STATUS_ERROR);
	status = gate_prepare(args);
	signals_end_start_up();
	if (!status)
		status = output_prepare(&recording->output, args);
	recording->output.cancel_fd = recording->signals.stop;
	cbt_options_on_notice(args->trace, output_notice, &recording->output);
	return status;
}

static void free_trace(struct recording *recording)
{
	if (recording->trace)
		cbt_trace_free(recording->trace);
	recording->trace = NULL;
}

void recording_close(struct recording *recording)
{
	free_trace(recording);
	cbt_snapshot_free(recording->earlier);
	signals_close(&recording->signals);
}

int recording_start(struct recording *recording, pid_t pid, unsigned flags, struct cbt_error *error)
{
	const struct args *args = recording->args;

	if (!args->follow)
		signals_begin_start_up(launching(recording) ? 0 : STATUS_ERROR);
	recording->trace = cbt_trace_start(
		args->trace, pid, flags | (args->gate_is_strict ? CBT_START_STRICT : 0), error);
	if (!args->follow)
		signals_end_start_up();
	if (!recording->trace)
		return -1;
	if (args->duration_ns && recording->end_at == NEVER)
		recording->end_at = wait_after(args->duration_ns);
	recording->window_at = args->interval_ns ? wait_after(args->interval_ns) : NEVER;
	/* A launched command has the terminal to itself. */
	recording->progress_at = isatty(STDERR_FILENO) && !launching(recording) ? 0 : NEVER;
	say_tracing(pid, recording->trace);
	return 0;
}

static struct cbt_snapshot *give_up(struct recording *recording, struct cbt_snapshot *snapshot,
				    const struct cbt_error *error)
{
	say_error(error);
	recording->failed = true;
	cbt_snapshot_free(snapshot);
	return NULL;
}

static struct cbt_snapshot *take_run(struct recording *recording)
{
	struct cbt_error error;
	struct cbt_snapshot *run = cbt_trace_snapshot(recording->trace, &error);

	if (!run || (recording->earlier && cbt_snapshot_merge(run, recording->earlier, &error)) ||
	    (launching(recording) && stages_record(&recording->args->launch, run, &error)))
		return give_up(recording, run, &error);
	return run;
}

void recording_save(struct recording *recording)
{
	struct cbt_snapshot *run = take_run(recording);

	if (run)
		output_save(&recording->output, run);
	cbt_snapshot_free(run);
}

static bool prints_windows(const struct recording *recording)
{
	const struct output *output = &recording->output;

	return recording->args->interval_ns && output->to_stdout && output->repeats &&
	       !output->cumulative;
}

static void print_window(struct recording *recording)
{
	struct cbt_error error;
	struct cbt_snapshot *window = cbt_trace_window(recording->trace, &error);

	if (!window ||
	    (launching(recording) && stages_record(&recording->args->launch, window, &error))) {
		give_up(recording, window, &error);
		return;
	}
	output_print_interval(&recording->output, window);
	cbt_snapshot_free(window);
}

/* The files come first: stdout may stall. */
static void report_so_far(struct recording *recording, bool is_interval)
{
	bool as_window = is_interval && prints_windows(recording);
	struct output *output = &recording->output;
	struct cbt_progress progress;
	struct cbt_snapshot *run = NULL;

	cbt_trace_progress(recording->trace, &progress);
	if (!as_window || recording->args->outputs.count || progress.lost > output->lost_warned)
		run = take_run(recording);
	if (run)
		output_save(output, run);
	if (as_window)
		print_window(recording);
	else if (run && output->repeats && is_interval)
		output_print_interval(output, run);
	else if (run && output->repeats)
		output_print(output, run);
	else if (run && !recording->args->outputs.count)
		say("-f %s is one document, which is printed at the end",
		    cbt_render_format(recording->args->render));
	if (run)
		output_warn_of_loss(output, run);
	cbt_snapshot_free(run);
}

static void reset(struct recording *recording)
{
	cbt_trace_reset(recording->trace);
	cbt_snapshot_free(recording->earlier);
	recording->earlier = NULL;
	recording->output.lost_warned = 0;
	say("reset: counting starts again");
}

static void serve_timers(struct recording *recording)
{
	uint64_t interval = recording->args->interval_ns;
	struct cbt_progress progress;

	if (wait_now() >= recording->window_at) {
		report_so_far(recording, true);
		/* Windows keep their beat; a slow report makes a longer one, never a backlog. */
		recording->window_at +=
			((wait_now() - recording->window_at) / interval + 1) * interval;
	}
	if (wait_now() >= recording->progress_at) {
		cbt_trace_progress(recording->trace, &progress);
		progress_show(&progress);
		recording->progress_at = wait_after(PROGRESS_NS);
	}
}

/* As after `cbtrace -i 1s | head`. */
static bool is_pointless(const struct recording *recording)
{
	return recording->output.stdout_gone && !recording->args->outputs.count &&
	       !recording->args->gate && !launching(recording);
}

enum wake recording_wait(struct recording *recording, int exit_fd, int other_fd)
{
	const int fds[] = { exit_fd, other_fd, recording->signals.stop,
			    recording->signals.request };

	for (;;) {
		uint64_t due = MIN(recording->window_at, recording->progress_at);
		int ready = wait_readable(fds, ARRAY_LENGTH(fds),
					  recording->trace ? MIN(due, recording->end_at) : NEVER);

		if (ready == 0 || ready == 1)
			return ready ? WAKE_OTHER : WAKE_EXIT;
		recording->signal = ready < 0 ? 0 : signals_take(fds[ready]);
		if (ready == 2)
			return WAKE_STOP;
		if (recording->signal == SIGTSTP || recording->signal == SIGWINCH)
			return WAKE_SIGNAL;
		if (!recording->trace)
			continue;
		if (wait_now() >= recording->end_at)
			return WAKE_OVER;
		if (recording->signal == SIGUSR1)
			report_so_far(recording, false);
		else if (recording->signal == SIGUSR2)
			reset(recording);
		serve_timers(recording);
		if (is_pointless(recording))
			return WAKE_OVER;
	}
}

struct cbt_snapshot *recording_stop(struct recording *recording)
{
	cbt_trace_stop(recording->trace);
	progress_clear();
	return take_run(recording);
}

void recording_end_trace(struct recording *recording)
{
	if (recording->trace && prints_windows(recording))
		print_window(recording);
	free_trace(recording);
}

void recording_print_last(struct recording *recording, const struct cbt_snapshot *run)
{
	bool has_windows = prints_windows(recording);

	if (!has_windows)
		output_print(&recording->output, run);
	recording_end_trace(recording);
	/* A line for each window leaves the advice unsaid. */
	if (has_windows && recording->output.is_short)
		output_print(&recording->output, run);
}

int recording_conclude(struct recording *recording, const struct cbt_snapshot *run)
{
	int gate;

	output_warn_of_loss(&recording->output, run);
	if (!recording->args->all)
		output_warn_of_silence(run);
	gate = gate_apply(&recording->output, run);
	if (gate)
		return gate;
	return recording->failed ? STATUS_ERROR : output_status(&recording->output);
}
