#include "process/seize.h"

#include "base/clock.h"
#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool request(int operation, const struct seizure *seizure, long data)
{
	return !syscall(SYS_ptrace, operation, seizure->tid, 0L, data);
}

struct seizure seizure_begin(pid_t pid, pid_t tid)
{
	struct seizure seizure = { .pid = pid, .tid = tid };

	if (!request(PTRACE_SEIZE, &seizure, 0))
		seizure.state = errno == ESRCH ? SEIZURE_GONE : SEIZURE_REFUSED;
	seizure.since = now_ns();
	return seizure;
}

static bool read_status(const struct seizure *seizure, const char *key, char *text, size_t size)
{
	char path[64];
	int directory;
	bool found;

	snprintf(path, sizeof(path), "/proc/%d/task/%d", seizure->pid, seizure->tid);
	directory = open(path, O_PATH | O_CLOEXEC);
	if (directory < 0)
		return false;
	found = procfs_read_status(directory, key, text, size);
	close(directory);
	return found;
}

static bool stop_is_pending(const struct seizure *seizure)
{
	char mask[32];

	return read_status(seizure, "SigPnd:", mask, sizeof(mask)) &&
	       strtoull(mask, NULL, 16) >> (SIGSTOP - 1) & 1;
}

/* A SIGCONT cancels a stop that is pending, but not one that the kernel has yet to send. */
static bool stop_was_sent(const struct seizure *seizure)
{
	char state[32];

	return stop_is_pending(seizure) || !read_status(seizure, "State:", state, sizeof(state)) ||
	       strchr("TtZX", state[0]);
}

static bool is_overdue(const struct seizure *seizure)
{
	return now_ns() - seizure->since > SEIZURE_PATIENCE_SECONDS * SECOND;
}

static bool is_our_signal(const struct seizure *seizure)
{
	siginfo_t info;

	return request(PTRACE_GETSIGINFO, seizure, (long)&info) && info.si_signo == SIGSTOP &&
	       info.si_code == SI_KERNEL;
}

static void note_stop(struct seizure *seizure, int status)
{
	if (status >> 16 != PTRACE_EVENT_STOP) {
		if (is_our_signal(seizure))
			seizure->state = SEIZURE_CAUGHT;
		else
			request(PTRACE_CONT, seizure, WSTOPSIG(status));
	} else if (stop_is_pending(seizure)) {
		/* Somebody else's stop, which the kernel takes up again once we have left. */
		request(PTRACE_CONT, seizure, 0);
	} else {
		/* SIGTRAP says that its process is not stopped: a SIGCONT cancelled the signal. */
		seizure->state = WSTOPSIG(status) == SIGTRAP ? SEIZURE_CAUGHT : SEIZURE_MISSED;
	}
}

void seizure_update(struct seizure *seizure)
{
	int status;
	pid_t changed;

	if (seizure->state == SEIZURE_REFUSED || seizure->state == SEIZURE_GONE)
		return;
	changed = waitpid(seizure->tid, &status, WNOHANG | __WALL);
	if (changed > 0 && WIFSTOPPED(status))
		note_stop(seizure, status);
	else if (changed)
		seizure->state = SEIZURE_GONE;
	else if (seizure->state == SEIZURE_AWAITED && is_overdue(seizure))
		request(PTRACE_INTERRUPT, seizure, 0);
}

bool seizure_needs_sigcont(const struct seizure *seizure)
{
	return seizure->state == SEIZURE_MISSED || seizure->state == SEIZURE_REFUSED;
}

bool seizure_end(struct seizure *seizure)
{
	switch (seizure->state) {
	case SEIZURE_AWAITED:
		return false;
	case SEIZURE_CAUGHT:
	case SEIZURE_MISSED:
		/* It is being killed, and its parent hears of that only after we have. */
		if (!request(PTRACE_DETACH, seizure, 0))
			return false;
		break;
	case SEIZURE_REFUSED:
		if (!stop_was_sent(seizure) && !is_overdue(seizure))
			return false;
		break;
	case SEIZURE_GONE:
		break;
	}
	if (seizure_needs_sigcont(seizure))
		kill(seizure->pid, SIGCONT);
	return true;
}
