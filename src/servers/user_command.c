#include "servers/user_command.h"

#include "base/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_SECONDS 3
#define LARGEST_FILE (64 << 20) /* its output, or the shared memory that libpulse makes */

/* The C library's own would signal threads that the child does not have. */
static bool become_user(const struct server *server)
{
	return (geteuid() == server->uid && getegid() == server->gid) ||
	       (!syscall(SYS_setgroups, 0, NULL) &&
		!syscall(SYS_setresgid, server->gid, server->gid, server->gid) &&
		!syscall(SYS_setresuid, server->uid, server->uid, server->uid));
}

static void confine(const struct server *server, int output)
{
	const struct rlimit size = { LARGEST_FILE, LARGEST_FILE }, none = { 0 };
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t unblocked;

	sigemptyset(&unblocked);
	if (nothing < 0 || setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(output, STDOUT_FILENO) < 0 || dup2(nothing, STDERR_FILENO) < 0 ||
	    syscall(SYS_close_range, 3, ~0U, 0) || chdir("/") || setrlimit(RLIMIT_FSIZE, &size) ||
	    setrlimit(RLIMIT_CORE, &none) || sigprocmask(SIG_SETMASK, &unblocked, NULL) ||
	    !become_user(server))
		_exit(1);
	alarm(TIME_LIMIT_SECONDS + 1); /* in case we die first */
}

bool user_command_begin(struct user_command *command, const struct server *server,
			char *const *words, char *const *variables)
{
	int output = memfd_create(words[0], MFD_CLOEXEC);
	char paths[2][64];
	pid_t child;

	snprintf(paths[0], sizeof(paths[0]), "/usr/bin/%s", words[0]);
	snprintf(paths[1], sizeof(paths[1]), "/usr/local/bin/%s", words[0]);
	child = output < 0 ? -1 : fork();
	if (!child) {
		confine(server, output);
		execve(paths[0], words, variables);
		execve(paths[1], words, variables);
		_exit(1);
	}
	if (child > 0)
		*command = (struct user_command){ child, output, .began_at = now_ns() };
	else if (output >= 0)
		close(output);
	return child > 0;
}

void user_command_cancel(struct user_command *command)
{
	if (!command->child)
		return;
	kill(command->child, SIGKILL);
	waitpid(command->child, NULL, 0);
	close(command->output);
	command->child = 0;
}

enum request_state user_command_poll(struct user_command *command, bool waits,
				     bool (*read)(FILE *output, struct table *table),
				     struct table *table)
{
	struct rusage used = { 0 };
	FILE *output;
	bool ok;

	while (!wait4(command->child, NULL, WNOHANG, &used)) {
		if (now_ns() > command->began_at + TIME_LIMIT_SECONDS * SECOND) {
			user_command_cancel(command);
			return REQUEST_FAILED;
		}
		if (!waits)
			return REQUEST_PENDING;
		usleep(5000);
	}
	command->child = 0;
	command->cpu_ns = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SECOND +
			  (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * MICROSECOND;
	output = fdopen(command->output, "r");
	if (!output) {
		close(command->output);
		return REQUEST_FAILED;
	}
	ok = !fseek(output, 0, SEEK_SET) && read(output, table);
	fclose(output);
	return ok ? REQUEST_ANSWERED : REQUEST_FAILED;
}
