#include "cli/recording/stages.h"

#include "base/text.h"
#include "cli/message.h"
#include "launch/child.h"
#include "launch/patterns.h"
#include "launch/wait.h"

#include <string.h>

#define ECHO_NS (50 * MILLISECOND)

struct running {
	struct recording *recording;
	struct child child;
	unsigned matched; /* the kinds of pattern that some line matched */
	bool measuring;
	atomic_bool trace_over;
};

void stage_say(const struct launch *launch, size_t stage, const char *text)
{
	if (launch->stages.count > 1)
		say("stage %zu: %s", stage, text);
	else
		say("%s", text);
}

static int record_stage(const struct launch *launch, size_t index, struct cbt_snapshot *snapshot,
			struct cbt_error *error)
{
	const struct launch_stage *stage = &launch->stages.items[index];
	char *command = words_quote(&stage->words);
	int result =
		command ? cbt_snapshot_set_stage(snapshot, index, command, stage->status, error)
			: fail_memory(error);

	free(command);
	/* While it runs, its values belong to the relay's threads. */
	for (size_t i = 0; !result && stage->status >= 0 && i < launch->patterns.count; i++)
		if (stage->values[i])
			result = cbt_snapshot_set_value(snapshot, index,
							launch->patterns.items[i].key,
							stage->values[i], error);
	return result;
}

int stages_record(const struct launch *launch, struct cbt_snapshot *snapshot,
		  struct cbt_error *error)
{
	for (size_t i = 0; i < launch->stages.count; i++)
		if (record_stage(launch, i, snapshot, error))
			return -1;
	return 0;
}

static void on_line(void *context, const char *line)
{
	struct running *running = context;
	struct cbt_trace *trace = running->recording->trace;
	unsigned kinds = patterns_match(running->child.launch, running->child.stage, line);

	running->matched |= kinds;
	if (running->child.stage || running->trace_over)
		return;
	if (kinds & (running->measuring ? PATTERN_STOP : PATTERN_START)) {
		running->measuring = !running->measuring;
		(running->measuring ? cbt_trace_resume : cbt_trace_pause)(trace);
	}
	if (kinds & PATTERN_MARK)
		cbt_trace_mark(trace, line);
}

static int start(struct running *running, struct cbt_error *error)
{
	struct child *child = &running->child;
	unsigned flags = CBT_START_LAUNCHED;

	running->measuring = !(patterns_kinds(child->launch, 0) & PATTERN_START);
	if (!running->measuring)
		flags |= CBT_START_PAUSED;
	if (!child->stage && recording_start(running->recording, child->spawn.pid, flags, error))
		return -1;
	return child_release(child, on_line, running, error);
}

static enum wake supervise(struct running *running)
{
	struct recording *recording = running->recording;
	struct child *child = &running->child;

	while (!child->interrupted) {
		enum wake wake =
			recording_wait(recording, child->exit_fd, child->watchdog.listener);

		if (wake == WAKE_OTHER)
			child_follow_terminal(child);
		else if (wake == WAKE_SIGNAL)
			kill(-child->spawn.pid, recording->signal);
		else
			return wake;
	}
	return WAKE_STOP;
}

static void say_how_it_ended(const struct child *child, int status)
{
	int signal = child->signal ? child->signal : status - LAUNCH_SIGNALLED;
	const char *name = signal > 0 ? sigabbrev_np(signal) : NULL;
	const char *program = child->spawn.program;
	struct cbt_error text;

	if (child->killed)
		fail(&text, "%s did not end after SIGTERM, and was killed by SIGKILL", program);
	else if (child->signal && name)
		fail(&text, "%s was killed by SIG%s (%s)", program, name, strsignal(signal));
	else if (child->signal)
		fail(&text, "%s was killed by signal %d", program, signal);
	else if (name)
		fail(&text, "%s exited with status %d, as after SIG%s", program, status, name);
	else
		fail(&text, "%s exited with status %d%s", program, status,
		     status == LAUNCH_NOT_FOUND	   ? " (command not found)"
		     : status == LAUNCH_CANNOT_RUN ? " (cannot run a command)"
						   : "");
	stage_say(child->launch, child->stage, text.message);
}

static void warn_of_leftovers(const struct running *running)
{
	const struct child *child = &running->child;
	unsigned unmatched = patterns_kinds(child->launch, child->stage) & ~running->matched;
	struct skipped_note note = patterns_skipped_note(relay_skipped_lines(&child->relay));

	if (unmatched & PATTERN_START)
		say("warning: no line matched --start-on, so nothing was measured%s", note.text);
	else if (unmatched & PATTERN_STOP)
		say("warning: no line matched --stop-on%s", note.text);
	if (child->output_open)
		say("warning: the output of %s is still open; the rest passes through unread",
		    child->spawn.program);
}

static void cancel(struct running *running, bool by_signal)
{
	struct recording *recording = running->recording;
	struct cbt_error error;

	running->trace_over = true;
	if (recording->trace)
		cbt_trace_stop(recording->trace);
	/* timeout(1) and other wrappers send their signal twice, which is no demand for SIGKILL. */
	if (by_signal && wait_readable(&recording->signals.stop, 1, wait_after(ECHO_NS)) == 0)
		signals_take(recording->signals.stop);
	if (child_cancel(&running->child, recording->signals.stop, &error))
		say_error(&error);
}

static struct stage_end see_through(struct running *running)
{
	struct recording *recording = running->recording;
	struct child *child = &running->child;
	enum wake wake = supervise(running);
	int stop = recording->signals.stop, status;
	struct cbt_error error;
	bool cancelled;

	child_reap(child);
	if (wake != WAKE_EXIT || child->interrupted)
		cancel(running, wake == WAKE_STOP);
	if (child_finish(child, stop, &error)) {
		stage_say(child->launch, child->stage, error.message);
		return (struct stage_end){ .status = LAUNCH_CANNOT_RUN };
	}
	/* Nothing may be held once the listener leaves the command's group. */
	if (recording->trace)
		cbt_trace_stop(recording->trace);
	cancelled = signals_take(stop) || wake == WAKE_STOP || child->interrupted;
	status = child->launch->stages.items[child->stage].status;
	warn_of_leftovers(running);
	if (status < 0)
		return (struct stage_end){ LAUNCH_FAILED, true };
	/* That is how -d was meant to end it. */
	if (!cancelled && child->terminated &&
	    (child->killed || status == LAUNCH_SIGNALLED + SIGTERM)) {
		say("ended %s after %s", child->spawn.program,
		    text_time(recording->args->duration_ns).text);
		return (struct stage_end){ 0 };
	}
	if (status)
		say_how_it_ended(child, status);
	return (struct stage_end){ status, cancelled };
}

struct stage_end stage_run(struct recording *recording, size_t stage)
{
	struct launch *launch = &recording->args->launch;
	struct running running = { .recording = recording };
	struct cbt_error error;
	struct stage_end end = { .status = child_prepare(&running.child, launch, stage, &error) };

	if (end.status) {
		stage_say(launch, stage, error.message);
		launch->stages.items[stage].status = end.status;
	} else if (start(&running, &error)) {
		end.status = say_error(&error) == STATUS_USAGE ? STATUS_USAGE : LAUNCH_FAILED;
	} else {
		end = see_through(&running);
	}
	child_free(&running.child);
	return end;
}
