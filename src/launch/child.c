#include "launch/child.h"

#include "base/error.h"
#include "launch/patterns.h"
#include "launch/wait.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GROUP_POLL_NS (10 * MILLISECOND)
#define KILL_PATIENCE_NS (5 * SECOND)

static int start_process(struct child *child, struct cbt_error *error)
{
	const struct launch *launch = child->launch;
	struct stream *streams = child->relay.streams;
	unsigned kinds = patterns_kinds(launch, child->stage);
	int out = launch->output_fd, err = STDERR_FILENO, status;

	if (kinds) {
		if (relay_open(&child->relay, out, kinds != PATTERN_SCRAPE, error))
			return LAUNCH_FAILED;
		out = streams[0].child_end;
		err = streams[1].child_end >= 0 ? streams[1].child_end : out;
	}
	status = spawn_prepare(&child->spawn, launch, child->stage, out, err, error);
	for (int i = 0; i < RELAY_STREAMS; i++) {
		/* So that the command can open /dev/stdout again; harmless where refused. */
		if (launch->switches_user && streams[i].child_end >= 0)
			(void)!fchown(streams[i].child_end, launch->user.uid, (gid_t)-1);
		fd_close(&streams[i].child_end);
	}
	return status;
}

int child_prepare(struct child *child, struct launch *launch, size_t stage, struct cbt_error *error)
{
	int status;

	*child = (struct child){
		.launch = launch,
		.stage = stage,
		.spawn = { .pid = -1, .link = -1 },
		.watchdog = { .pid = -1, .lifeline = -1, .listener = -1 },
		.terminal = { .fd = -1 },
		.exit_fd = -1,
	};
	relay_init(&child->relay);
	status = start_process(child, error);
	if (status)
		return status;
	child->exit_fd = (int)syscall(SYS_pidfd_open, child->spawn.pid, 0);
	if (child->exit_fd < 0) {
		fail(error, "cannot watch the command: pidfd_open: %m");
		return LAUNCH_FAILED;
	}
	if (watchdog_start(&child->watchdog, child->spawn.pid, &child->relay, launch, error))
		return LAUNCH_FAILED;
	return 0;
}

int child_release(struct child *child, line_fn *on_line, void *context, struct cbt_error *error)
{
	if (relay_start(&child->relay, on_line, context, error))
		return -1;
	terminal_open(&child->terminal, child->spawn.pid);
	spawn_release(&child->spawn);
	child->released = true;
	return 0;
}

void child_follow_terminal(struct child *child)
{
	int signal = watchdog_read_signal(&child->watchdog);

	if (signal == SIGINT)
		child->interrupted = true;
	else if (signal == SIGWINCH)
		relay_resize(&child->relay);
	else if (signal)
		terminal_follow_stop(&child->terminal, signal);
}

static bool has_exited(const struct child *child)
{
	return wait_readable(&child->exit_fd, 1, 0) == 0;
}

/* The listener stays: orphaning the group would hang up a process that the tracer stopped. */
void child_reap(struct child *child)
{
	int *status = &child->launch->stages.items[child->stage].status, raw;

	if (*status >= 0 || !has_exited(child) || waitpid(child->spawn.pid, &raw, 0) < 0)
		return;
	child->signal = WIFSIGNALED(raw) ? WTERMSIG(raw) : 0;
	*status = child->signal ? LAUNCH_SIGNALLED + child->signal : WEXITSTATUS(raw);
	terminal_close(&child->terminal);
	child->interrupted |= watchdog_saw_interrupt(&child->watchdog);
}

/* False at the deadline, at a second Ctrl-C or when HURRY_FD is readable. */
static bool wait_for_exit(struct child *child, uint64_t deadline, int hurry_fd)
{
	for (;;) {
		int fds[] = { child->exit_fd, hurry_fd, child->watchdog.listener };
		int ready = wait_readable(fds, 3, deadline);

		if (ready != 2)
			return ready == 0;
		if (watchdog_read_signal(&child->watchdog) == SIGINT)
			return false;
	}
}

static bool wait_for_group(struct child *child, uint64_t deadline, int hurry_fd)
{
	if (!wait_for_exit(child, deadline, hurry_fd))
		return false;
	/* Neither the command nor the listener must count as part of the group. */
	child_reap(child);
	child->interrupted |= watchdog_dismiss_listener(&child->watchdog);
	while (!kill(-child->spawn.pid, 0) || errno != ESRCH)
		if (wait_now() >= deadline ||
		    !wait_readable(&hurry_fd, 1, wait_after(GROUP_POLL_NS)))
			return false;
	return true;
}

static int signal_group(const struct child *child, int signal, struct cbt_error *error)
{
	pid_t pid = child->spawn.pid;
	bool refused = kill(-pid, signal) && errno == EPERM;

	/* The group's kill succeeds if any member takes it, and the command may have left. */
	if (!has_exited(child))
		refused = kill(pid, getpgid(pid) == pid ? 0 : signal) && errno == EPERM;
	if (refused)
		return fail(error,
			    "the kernel refused to send %s to %s (process group %d): %m; "
			    "it still runs, so end it yourself",
			    signal == SIGKILL ? "SIGKILL" : "SIGTERM", child->spawn.program, pid);
	kill(-pid, SIGCONT);
	return 0;
}

int child_cancel(struct child *child, int hurry_fd, struct cbt_error *error)
{
	uint64_t grace = child->launch->grace_ns;

	/* It has had the terminal's SIGINT, and may be shutting down in its own way. */
	if (child->interrupted)
		wait_for_exit(child, wait_after(grace < SECOND ? grace : SECOND), hurry_fd);
	child->terminated = !has_exited(child);
	if (signal_group(child, SIGTERM, error))
		return -1;
	if (wait_for_group(child, wait_after(grace), hurry_fd))
		return 0;
	child->killed = !has_exited(child);
	if (signal_group(child, SIGKILL, error))
		return -1;
	if (wait_readable(&child->exit_fd, 1, wait_after(KILL_PATIENCE_NS)))
		return fail(error, "%s (process %d) has not ended after SIGKILL",
			    child->spawn.program, child->spawn.pid);
	return 0;
}

int child_finish(struct child *child, int cancel_fd, struct cbt_error *error)
{
	child_reap(child);
	terminal_close(&child->terminal);
	child->output_open = !relay_finish(&child->relay, child->launch->grace_ns, cancel_fd);
	child->launch->stages.items[child->stage].skipped_lines =
		relay_skipped_lines(&child->relay);
	return spawn_failed(&child->spawn, error) ? -1 : 0;
}

void child_free(struct child *child)
{
	if (!child->released)
		spawn_discard(&child->spawn);
	terminal_close(&child->terminal);
	relay_close(&child->relay);
	watchdog_stop(&child->watchdog, child->output_open);
	fd_close(&child->spawn.link);
	fd_close(&child->exit_fd);
}
