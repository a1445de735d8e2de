#include "session/stop_on_exec.h"

#include "base/clock.h"
#include "kernel/processes.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_WAIT_NS (100 * MILLISECOND)
#define STOP_PATIENCE_NS (5 * SECOND) /* after that, another SIGCONT has cancelled it */
#define HOOK_GRACE_US 50000

static void resume_all(const struct kernel *kernel)
{
	for (uint32_t slot = 0; slot < MAX_PROCESSES; slot++) {
		pid_t pid = kernel_stopped_process(kernel, slot);

		if (pid)
			kill(pid, SIGCONT);
	}
}

static _Noreturn void watch_over(struct kernel *kernel, int lifeline)
{
	char farewell;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "cbt-watchdog");
	dup2(lifeline, STDIN_FILENO);
	syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0);
	if (read(STDIN_FILENO, &farewell, 1) != 1) {
		kernel_stop_on_exec(kernel, false);
		usleep(HOOK_GRACE_US);
		resume_all(kernel);
	}
	_exit(0);
}

int stopper_begin(struct stopper *stopper, struct kernel *kernel, struct cbt_error *error)
{
	int ends[2];

	stopper->kernel = kernel;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot make a socket pair: %m");
	stopper->watchdog = fork();
	if (!stopper->watchdog)
		watch_over(kernel, ends[0]);
	close(ends[0]);
	if (stopper->watchdog < 0) {
		stopper->watchdog = 0;
		close(ends[1]);
		return fail(error, "cannot start a watchdog for the command: %m");
	}
	stopper->watchdog_fd = ends[1];
	kernel_stop_on_exec(kernel, true);
	return 0;
}

void stopper_remember(struct stopper *stopper, const struct record_header *record)
{
	const struct stopped_thread thread = { .pid = (pid_t)record->pid,
					       .tid = (pid_t)record->tid,
					       .slot = record->stop - 1,
					       .since = record->at };

	if (stopper->watchdog && VEC_APPEND(&stopper->threads, &thread, 1))
		return;
	kill(thread.pid, SIGCONT);
	kernel_free_stop(stopper->kernel, thread.slot, thread.pid);
}

/* A SIGCONT cancels a stop that is pending, but not one that the kernel has yet to send. */
static bool stop_was_sent(const struct stopped_thread *thread)
{
	char path[64], line[128];
	bool sent = false;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", thread->pid, thread->tid);
	status = fopen(path, "re");
	if (!status)
		return errno == ENOENT || errno == ESRCH;
	while (!sent && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "State:\t", 7))
			sent = strchr("TtZX", line[7]);
		else if (!strncmp(line, "SigPnd:", 7))
			sent = strtoull(line + 7, NULL, 16) >> (SIGSTOP - 1) & 1;
	}
	fclose(status);
	return sent;
}

/* On PREEMPT_RT a thread of low priority sends the stop; a slow one is looked for again later. */
static void await_stop(struct stopped_thread *thread)
{
	uint64_t deadline = thread->awaited ? 0 : now_ns() + STOP_WAIT_NS;

	while (!(thread->ready = stop_was_sent(thread)) && now_ns() < deadline)
		usleep(100);
	thread->ready |= now_ns() - thread->since > STOP_PATIENCE_NS;
	thread->awaited = true;
}

/* Another of its threads has mapped code too, and one SIGCONT would end both stops. */
static bool has_unread_stop(const struct stopper *stopper, pid_t pid)
{
	int unread = 0;

	for (uint32_t slot = 0; slot < MAX_PROCESSES; slot++)
		unread += kernel_stopped_process(stopper->kernel, slot) == pid;
	VEC_EACH(thread, &stopper->threads)
		unread -= thread->pid == pid;
	return unread > 0;
}

static void resume_process(struct stopper *stopper, pid_t pid)
{
	kill(pid, SIGCONT);
	VEC_EACH(thread, &stopper->threads) {
		if (thread->pid == pid && thread->ready) {
			kernel_free_stop(stopper->kernel, thread->slot, pid);
			thread->resumed = true;
		}
	}
}

void stopper_resume(struct stopper *stopper)
{
	VEC_EACH(thread, &stopper->threads)
		await_stop(thread);
	VEC_EACH(thread, &stopper->threads)
		if (thread->ready && !thread->resumed && !has_unread_stop(stopper, thread->pid))
			resume_process(stopper, thread->pid);
	VEC_KEEP(thread, &stopper->threads, !thread->resumed);
}

void stopper_end(struct stopper *stopper)
{
	if (!stopper->watchdog)
		return;
	resume_all(stopper->kernel);
	VEC_FREE(&stopper->threads);
	send(stopper->watchdog_fd, "", 1, MSG_NOSIGNAL);
	close(stopper->watchdog_fd);
	while (waitpid(stopper->watchdog, NULL, 0) < 0 && errno == EINTR)
		continue;
	stopper->watchdog = 0;
}
