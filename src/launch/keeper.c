#include "launch/keeper.h"

#include "base/error.h"
#include "launch/wait.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum request {
	ASK_TO_LEAVE,
	ASK_FOR_ECHO, /* a SIGCONT, which follows every signal that it has had so far */
};

static void tell(int link, unsigned char byte)
{
	send(link, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void tell_signal(int link, int signals)
{
	struct signalfd_siginfo info;

	/* A script's own `kill -INT 0` is not the user's Ctrl-C. */
	if (read(signals, &info, sizeof(info)) == sizeof(info) &&
	    (info.ssi_signo != SIGINT || info.ssi_code == SI_KERNEL))
		tell(link, (unsigned char)info.ssi_signo);
}

_Noreturn static void run_sentinel(int link, pid_t group)
{
	static const int watched[] = { SIGINT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH };
	sigset_t set;
	int signals;
	bool asked;
	char byte;

	fd_close_others(0, &link, 1);
	sigemptyset(&set);
	for (size_t i = 0; i < sizeof(watched) / sizeof(watched[0]); i++)
		sigaddset(&set, watched[i]);
	signals = signalfd(-1, &set, 0);
	if (signals < 0 || setpgid(0, group))
		_exit(1);
	tell(link, SIGCONT);
	do {
		while (wait_readable((int[]){ signals, link }, 2, NEVER) == 0)
			tell_signal(link, signals);
		asked = read(link, &byte, 1) == 1;
		if (asked && byte == ASK_FOR_ECHO)
			tell(link, SIGCONT);
	} while (asked && byte == ASK_FOR_ECHO);
	if (!asked) {
		/* cbtrace died. Its probes take a moment to go, and may hold the command again. */
		wait_readable(NULL, 0, wait_after(SECOND / 2));
		kill(0, SIGCONT);
	}
	_exit(0);
}

_Noreturn static void run_keeper(int lifeline, int link, pid_t group, struct relay *relay,
				 const struct user *user)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "cbtrace-keeper");
	/* An ignored SIGCHLD reaps the sentinel at once, and makes wait() last until then. */
	signal(SIGCHLD, SIG_IGN);
	if (setpgid(0, 0) || chdir("/") || (user && user_become(user)))
		_exit(1);
	if (fork() == 0)
		run_sentinel(link, group);
	sigemptyset(&all);
	sigaddset(&all, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	relay_stand_by(relay, lifeline);
	fd_close_others(0, NULL, 0);
	wait(NULL);
	_exit(0);
}

int keeper_start(struct keeper *keeper, pid_t group, struct relay *relay, const struct user *user,
		 struct cbt_error *error)
{
	int lifeline[2] = { -1, -1 }, link[2] = { -1, -1 };

	keeper->pid = -1;
	if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) &&
	    !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link))
		keeper->pid = fork();
	if (keeper->pid == 0)
		run_keeper(lifeline[1], link[1], group, relay, user);
	if (keeper->pid < 0)
		fail(error, "cannot start a process: %m");
	keeper->lifeline = lifeline[0];
	keeper->sentinel = link[0];
	fd_close(&lifeline[1]);
	fd_close(&link[1]);
	if (keeper->pid < 0)
		return -1;
	if (keeper_read_signal(keeper) != SIGCONT)
		return fail(error, "cannot start a process to watch the command's terminal");
	return 0;
}

int keeper_read_signal(struct keeper *keeper)
{
	unsigned char number;

	if (read(keeper->sentinel, &number, 1) == 1)
		return number;
	fd_close(&keeper->sentinel);
	return 0;
}

/* Reads its signals up to the echo or its exit. True if SIGINT was among them. */
static bool ask_sentinel(struct keeper *keeper, enum request request)
{
	uint64_t deadline = wait_after(SECOND);
	bool interrupted = false;
	int number = 0;

	tell(keeper->sentinel, request);
	while (keeper->sentinel >= 0 && (number != SIGCONT || request == ASK_TO_LEAVE) &&
	       wait_readable(&keeper->sentinel, 1, deadline) == 0) {
		number = keeper_read_signal(keeper);
		interrupted |= number == SIGINT;
	}
	return interrupted;
}

bool keeper_saw_interrupt(struct keeper *keeper)
{
	return ask_sentinel(keeper, ASK_FOR_ECHO);
}

bool keeper_dismiss_sentinel(struct keeper *keeper)
{
	bool interrupted = ask_sentinel(keeper, ASK_TO_LEAVE);

	fd_close(&keeper->sentinel);
	return interrupted;
}

void keeper_stop(struct keeper *keeper, bool output_open)
{
	keeper_dismiss_sentinel(keeper);
	shutdown(keeper->lifeline, SHUT_WR);
	/* Its end of the lifeline closes as it exits. */
	if (keeper->pid > 0 && !output_open) {
		if (wait_readable(&keeper->lifeline, 1, wait_after(SECOND)) < 0)
			kill(keeper->pid, SIGKILL);
		for (int tries = 0; tries < 1000 && !waitpid(keeper->pid, NULL, WNOHANG); tries++)
			wait_readable(NULL, 0, wait_after(MILLISECOND));
	}
	fd_close(&keeper->lifeline);
	keeper->pid = -1;
}
