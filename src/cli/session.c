#include "cli/session.h"

#include "cli/check.h"
#include "cli/commands.h"
#include "cli/message.h"
#include "cli/stages.h"
#include "launch/wait.h"

#include <sys/param.h>
#include <unistd.h>

#define PROGRESS_NS (250 * MILLISECOND)

static bool launching(const struct session *session)
{
	return session->args->command->bit == LAUNCH;
}

int session_open(struct session *session, struct args *args)
{
	int status;

	*session = (struct session){ .args = args, .end_at = NEVER };
	if (!signals_open(&session->signals, launching(session))) {
		say("cannot take signals: %m");
		return STATUS_ERROR;
	}
	signals_begin_start_up(launching(session) ? 0 : STATUS_ERROR);
	status = check_prepare(args);
	signals_end_start_up();
	if (!status)
		status = output_prepare(&session->output, args);
	session->output.cancel_fd = session->signals.stop;
	cbt_options_on_notice(args->trace, output_notice, &session->output);
	return status;
}

static void free_trace(struct session *session)
{
	if (session->trace)
		cbt_trace_free(session->trace);
	session->trace = NULL;
}

void session_close(struct session *session)
{
	free_trace(session);
	cbt_snapshot_free(session->earlier);
	signals_close(&session->signals);
}

int session_start(struct session *session, pid_t pid, unsigned flags, struct cbt_error *error)
{
	const struct args *args = session->args;

	if (!args->follow)
		signals_begin_start_up(launching(session) ? 0 : STATUS_ERROR);
	session->trace = cbt_trace_start(args->trace, pid,
					 flags | (args->gate ? CBT_START_STRICT : 0), error);
	if (!args->follow)
		signals_end_start_up();
	if (!session->trace)
		return -1;
	if (args->duration_ns && session->end_at == NEVER)
		session->end_at = wait_after(args->duration_ns);
	session->window_at = args->interval_ns ? wait_after(args->interval_ns) : NEVER;
	/* A launched command has the terminal to itself. */
	session->progress_at = isatty(STDERR_FILENO) && !launching(session) ? 0 : NEVER;
	say("tracing pid %d: %s", pid, cbt_trace_description(session->trace));
	return 0;
}

static struct cbt_snapshot *give_up(struct session *session, struct cbt_snapshot *snapshot,
				    const struct cbt_error *error)
{
	say_error(error);
	session->failed = true;
	cbt_snapshot_free(snapshot);
	return NULL;
}

static struct cbt_snapshot *take_run(struct session *session)
{
	struct cbt_error error;
	struct cbt_snapshot *run = cbt_trace_snapshot(session->trace, &error);

	if (!run || (session->earlier && cbt_snapshot_merge(run, session->earlier, &error)) ||
	    (launching(session) && stages_record(&session->args->launch, run, &error)))
		return give_up(session, run, &error);
	return run;
}

void session_save(struct session *session)
{
	struct cbt_snapshot *run = take_run(session);

	if (run)
		output_save(&session->output, run);
	cbt_snapshot_free(run);
}

static bool prints_windows(const struct session *session)
{
	const struct output *output = &session->output;

	return session->args->interval_ns && output->to_stdout && output->repeats &&
	       !output->cumulative;
}

static void print_window(struct session *session)
{
	struct cbt_error error;
	struct cbt_snapshot *window = cbt_trace_window(session->trace, &error);

	if (!window ||
	    (launching(session) && stages_record(&session->args->launch, window, &error))) {
		give_up(session, window, &error);
		return;
	}
	output_print(&session->output, window);
	cbt_snapshot_free(window);
}

/* The files come first: stdout may stall. */
static void report_so_far(struct session *session, bool as_window)
{
	struct output *output = &session->output;
	struct cbt_progress progress;
	struct cbt_snapshot *run = NULL;

	cbt_trace_progress(session->trace, &progress);
	if (!as_window || session->args->outputs.count || progress.lost > output->lost_warned)
		run = take_run(session);
	if (run)
		output_save(output, run);
	if (as_window)
		print_window(session);
	else if (run && output->repeats)
		output_print(output, run);
	else if (run && !session->args->outputs.count)
		say("-f %s is one document, which is printed at the end",
		    cbt_render_format(session->args->render));
	if (run)
		output_warn_of_loss(output, run);
	cbt_snapshot_free(run);
}

static void reset(struct session *session)
{
	cbt_trace_reset(session->trace);
	cbt_snapshot_free(session->earlier);
	session->earlier = NULL;
	session->output.lost_warned = 0;
	say("reset: counting starts again");
}

static void serve_timers(struct session *session)
{
	uint64_t interval = session->args->interval_ns;
	struct cbt_progress progress;

	if (wait_now() >= session->window_at) {
		report_so_far(session, prints_windows(session));
		/* Windows keep their beat; a slow report makes a longer one, never a backlog. */
		session->window_at += ((wait_now() - session->window_at) / interval + 1) * interval;
	}
	if (wait_now() >= session->progress_at) {
		cbt_trace_progress(session->trace, &progress);
		progress_show(&progress);
		session->progress_at = wait_after(PROGRESS_NS);
	}
}

/* As after `cbtrace -i 1s | head`. */
static bool is_pointless(const struct session *session)
{
	return session->output.stdout_gone && !session->args->outputs.count &&
	       !session->args->gate && !launching(session);
}

enum wake session_wait(struct session *session, int exit_fd, int other_fd)
{
	const int fds[] = { exit_fd, other_fd, session->signals.stop, session->signals.request };

	for (;;) {
		uint64_t due = MIN(session->window_at, session->progress_at);
		int ready = wait_readable(fds, ARRAY_LENGTH(fds),
					  session->trace ? MIN(due, session->end_at) : NEVER);

		if (ready == 0 || ready == 1)
			return ready ? WAKE_OTHER : WAKE_EXIT;
		session->signal = ready < 0 ? 0 : signals_take(fds[ready]);
		if (ready == 2)
			return WAKE_STOP;
		if (session->signal == SIGTSTP || session->signal == SIGWINCH)
			return WAKE_SIGNAL;
		if (!session->trace)
			continue;
		if (wait_now() >= session->end_at)
			return WAKE_OVER;
		if (session->signal == SIGUSR1)
			report_so_far(session, false);
		else if (session->signal == SIGUSR2)
			reset(session);
		serve_timers(session);
		if (is_pointless(session))
			return WAKE_OVER;
	}
}

struct cbt_snapshot *session_stop(struct session *session)
{
	cbt_trace_stop(session->trace);
	progress_clear();
	return take_run(session);
}

void session_end_trace(struct session *session)
{
	if (session->trace && prints_windows(session))
		print_window(session);
	free_trace(session);
}

void session_print_last(struct session *session, const struct cbt_snapshot *run)
{
	if (!prints_windows(session))
		output_print(&session->output, run);
	session_end_trace(session);
}

int session_conclude(struct session *session, const struct cbt_snapshot *run)
{
	int gate;

	output_warn_of_loss(&session->output, run);
	output_warn_of_silence(run);
	gate = check_snapshot(&session->output, run);
	if (gate)
		return gate;
	return session->failed ? STATUS_ERROR : output_status(&session->output);
}
