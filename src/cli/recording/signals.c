#include "cli/recording/signals.h"

#include "launch/launch.h"
#include "launch/wait.h"

#include <sys/signalfd.h>
#include <unistd.h>

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static struct sigaction usual_actions[ARRAY_LENGTH(stop_signals)];
static volatile sig_atomic_t start_up_status;

/* SIGHUP stays ignored under nohup. A script's `cbtrace &` ignores SIGINT but is sent it. */
static sigset_t stop_set(void)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

static int open_set(const sigset_t *set)
{
	sigprocmask(SIG_BLOCK, set, NULL);
	return signalfd(-1, set, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool signals_open(struct signals *signals, bool launching)
{
	sigset_t set = stop_set();

	signals->stop = open_set(&set);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	if (launching) {
		sigaddset(&set, SIGTSTP);
		sigaddset(&set, SIGWINCH);
	}
	signals->request = open_set(&set);
	if (launching) {
		sigaddset(&set, SIGTTOU);
		sigprocmask(SIG_BLOCK, &set, NULL);
	}
	return signals->stop >= 0 && signals->request >= 0;
}

void signals_close(struct signals *signals)
{
	fd_close(&signals->stop);
	fd_close(&signals->request);
}

int signals_take(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

static void give_up(int signal)
{
	static const char message[] = "cbtrace: interrupted during start-up; nothing was traced\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(start_up_status ? start_up_status : LAUNCH_SIGNALLED + signal);
}

void signals_begin_start_up(int status)
{
	struct sigaction action = { .sa_handler = give_up, .sa_mask = stop_set() };

	start_up_status = status;
	for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++) {
		bool wanted = sigismember(&action.sa_mask, stop_signals[i]);

		sigaction(stop_signals[i], wanted ? &action : NULL, &usual_actions[i]);
	}
	pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void signals_end_start_up(void)
{
	sigset_t set = stop_set();

	pthread_sigmask(SIG_BLOCK, &set, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
		sigaction(stop_signals[i], &usual_actions[i], NULL);
}
