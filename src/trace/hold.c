/*
 * BPF stops a launched process when it maps code, so that the probes are there before that code
 * runs. We resume it; if we die first, a small guardian process does.
 */
#include "trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_WAIT_NS (100 * MILLISECOND)
#define STOP_PATIENCE_NS (5 * SECOND) /* after that, another SIGCONT has cancelled it */
#define HOOK_GRACE_US 50000

static void resume_all(struct state *state)
{
	for (size_t i = 0; i < MAX_PROCESSES; i++)
		if (state->held[i])
			kill((pid_t)state->held[i], SIGCONT);
}

static _Noreturn void guard(struct state *state, int lifeline)
{
	char farewell;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "cbtrace-guard");
	dup2(lifeline, STDIN_FILENO);
	syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0);
	if (read(STDIN_FILENO, &farewell, 1) != 1) {
		STORE(state->holding, false);
		usleep(HOOK_GRACE_US);
		resume_all(state);
	}
	_exit(0);
}

int hold_begin(struct cbt_trace *trace, struct cbt_error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot make a socket pair: %m");
	trace->guardian = fork();
	if (!trace->guardian)
		guard(trace->kernel->state, ends[0]);
	close(ends[0]);
	if (trace->guardian < 0) {
		close(ends[1]);
		return fail(error, "cannot start the process that guards the command: %m");
	}
	trace->guardian_fd = ends[1];
	STORE(trace->kernel->state->holding, true);
	return 0;
}

static void free_slot(struct state *state, const struct held_thread *held)
{
	if (LOAD(state->held[held->slot]) == (uint32_t)held->pid)
		STORE(state->held[held->slot], 0);
}

void hold_remember(struct cbt_trace *trace, const struct note *note)
{
	struct held_thread held = { .pid = (pid_t)note->pid,
				    .tid = (pid_t)note->tid,
				    .slot = note->held - 1,
				    .since = note->at };
	struct held_thread *kept = VEC_ADD(&trace->held);

	if (kept) {
		*kept = held;
	} else {
		kill(held.pid, SIGCONT);
		free_slot(trace->kernel->state, &held);
	}
}

/* A SIGCONT cancels a stop that is pending, but not one that the kernel has yet to send. */
static bool stop_was_sent(const struct held_thread *held)
{
	char path[64], line[128];
	bool sent = false;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", held->pid, held->tid);
	status = fopen(path, "re");
	if (!status)
		return true;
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
static void await_stop(struct held_thread *held)
{
	uint64_t deadline = held->awaited ? 0 : now_ns() + STOP_WAIT_NS;

	while (!(held->ready = stop_was_sent(held)) && now_ns() < deadline)
		usleep(100);
	held->ready |= now_ns() - held->since > STOP_PATIENCE_NS;
	held->awaited = true;
}

/* Another of its threads has mapped code too, and one SIGCONT would end both holds. */
static bool has_unread_hold(const struct cbt_trace *trace, pid_t pid)
{
	int unread = 0;

	for (size_t i = 0; i < MAX_PROCESSES; i++)
		unread += LOAD(trace->kernel->state->held[i]) == (uint32_t)pid;
	VEC_EACH(held, &trace->held)
		unread -= held->pid == pid;
	return unread > 0;
}

static void release_process(struct cbt_trace *trace, pid_t pid)
{
	kill(pid, SIGCONT);
	VEC_EACH(held, &trace->held) {
		if (held->pid == pid && held->ready) {
			free_slot(trace->kernel->state, held);
			held->released = true;
		}
	}
}

void hold_release(struct cbt_trace *trace)
{
	VEC_EACH(held, &trace->held)
		await_stop(held);
	VEC_EACH(held, &trace->held)
		if (held->ready && !held->released && !has_unread_hold(trace, held->pid))
			release_process(trace, held->pid);
	VEC_KEEP(held, &trace->held, !held->released);
}

void hold_end(struct cbt_trace *trace)
{
	if (trace->guardian <= 0)
		return;
	STORE(trace->kernel->state->holding, false);
	records_consume_until(trace, now_ns() + 5 * MILLISECOND);
	resume_all(trace->kernel->state);
	send(trace->guardian_fd, "", 1, MSG_NOSIGNAL);
	close(trace->guardian_fd);
	while (waitpid(trace->guardian, NULL, 0) < 0 && errno == EINTR)
		continue;
	trace->guardian = 0;
}
