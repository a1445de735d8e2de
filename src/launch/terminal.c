#include "launch/terminal.h"

#include "launch/wait.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool lend(struct terminal *terminal)
{
	if (tcgetpgrp(terminal->fd) != getpgrp() || tcsetpgrp(terminal->fd, terminal->group))
		return false;
	terminal->lent = true;
	return true;
}

static void take_back(struct terminal *terminal)
{
	if (terminal->lent)
		tcsetpgrp(terminal->fd, getpgrp());
	terminal->lent = false;
}

void terminal_open(struct terminal *terminal, pid_t group)
{
	struct stat output;

	*terminal = (struct terminal){ .fd = open("/dev/tty", O_RDWR | O_CLOEXEC), .group = group };
	if (isatty(STDIN_FILENO) && (fstat(STDOUT_FILENO, &output) || !S_ISFIFO(output.st_mode)))
		lend(terminal);
}

void terminal_close(struct terminal *terminal)
{
	take_back(terminal);
	fd_close(&terminal->fd);
}

/* Stops the shell's whole job, as the terminal would have. Returns when it is continued. */
static void stop_own_job(int signal)
{
	sigset_t one, before;

	sigemptyset(&one);
	sigaddset(&one, signal);
	kill(0, signal);
	pthread_sigmask(SIG_UNBLOCK, &one, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void terminal_follow_stop(struct terminal *terminal, int signal)
{
	bool wants_terminal = signal != SIGTSTP, had_terminal = terminal->lent;

	if (terminal->fd < 0)
		return;
	if (!wants_terminal || !(tcgetpgrp(terminal->fd) == terminal->group || lend(terminal))) {
		take_back(terminal);
		stop_own_job(signal);
		/* In the background the command will stop again at once: do not spin with it. */
		if ((wants_terminal || had_terminal) && !lend(terminal))
			wait_readable(NULL, 0, wait_after(100 * MILLISECOND));
	}
	kill(-terminal->group, SIGCONT);
}
