#include "launch/watchdog.h"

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

_Noreturn static void run_listener(int link, pid_t group)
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
	/* cbtrace died. The group must not be orphaned before its last hold has ended. */
	if (!asked)
		wait_readable(NULL, 0, wait_after(SECOND / 2));
	_exit(0);
}

_Noreturn static void run_watchdog(int lifeline, int link, pid_t group, struct relay *relay,
				   const struct launch *launch)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "cbt-watchdog");
	/* An ignored SIGCHLD reaps the listener at once, and makes wait() last until then. */
	signal(SIGCHLD, SIG_IGN);
	setrlimit(RLIMIT_NOFILE, &launch->descriptor_limit);
	if (setpgid(0, 0) || chdir("/") || (launch->switches_user && user_become(&launch->user)))
		_exit(1);
	if (fork() == 0)
		run_listener(link, group);
	sigemptyset(&all);
	sigaddset(&all, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	relay_stand_by(relay, lifeline);
	fd_close_others(0, NULL, 0);
	wait(NULL);
	_exit(0);
}

int watchdog_start(struct watchdog *watchdog, pid_t group, struct relay *relay,
		   const struct launch *launch, struct cbt_error *error)
{
	int lifeline[2] = { -1, -1 }, link[2] = { -1, -1 };

	watchdog->pid = -1;
	if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) &&
	    !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link))
		watchdog->pid = fork();
	if (watchdog->pid == 0)
		run_watchdog(lifeline[1], link[1], group, relay, launch);
	if (watchdog->pid < 0)
		fail(error, "cannot start a process: %m");
	watchdog->lifeline = lifeline[0];
	watchdog->listener = link[0];
	fd_close(&lifeline[1]);
	fd_close(&link[1]);
	if (watchdog->pid < 0)
		return -1;
	if (watchdog_read_signal(watchdog) != SIGCONT)
		return fail(error, "cannot start a process to watch the command's terminal");
	return 0;
}

int watchdog_read_signal(struct watchdog *watchdog)
{
	unsigned char number;

	if (read(watchdog->listener, &number, 1) == 1)
		return number;
	fd_close(&watchdog->listener);
	return 0;
}

/* Reads its signals up to the echo or its exit. True if SIGINT was among them. */
static bool ask_listener(struct watchdog *watchdog, enum request request)
{
	uint64_t deadline = wait_after(SECOND);
	bool interrupted = false;
	int number = 0;

	tell(watchdog->listener, request);
	while (watchdog->listener >= 0 && (number != SIGCONT || request == ASK_TO_LEAVE) &&
	       wait_readable(&watchdog->listener, 1, deadline) == 0) {
		number = watchdog_read_signal(watchdog);
		interrupted |= number == SIGINT;
	}
	return interrupted;
}

bool watchdog_saw_interrupt(struct watchdog *watchdog)
{
	return ask_listener(watchdog, ASK_FOR_ECHO);
}

bool watchdog_dismiss_listener(struct watchdog *watchdog)
{
	bool interrupted = ask_listener(watchdog, ASK_TO_LEAVE);

	fd_close(&watchdog->listener);
	return interrupted;
}

void watchdog_stop(struct watchdog *watchdog, bool output_open)
{
	watchdog_dismiss_listener(watchdog);
	shutdown(watchdog->lifeline, SHUT_WR);
	/* Its end of the lifeline closes as it exits. */
	if (watchdog->pid > 0 && !output_open) {
		if (wait_readable(&watchdog->lifeline, 1, wait_after(SECOND)) < 0)
			kill(watchdog->pid, SIGKILL);
		for (int tries = 0; tries < 1000 && !waitpid(watchdog->pid, NULL, WNOHANG); tries++)
			wait_readable(NULL, 0, wait_after(MILLISECOND));
	}
	fd_close(&watchdog->lifeline);
	watchdog->pid = -1;
}
