#include "cli/commands.h"
#include "cli/commands/help.h"
#include "cli/message.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A file of ours must never land on a closed standard descriptor. Using these fails too. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

/* A write that fails must be an error to report, with the other outputs still to be saved. */
static void survive_failed_writes(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

/* Each module, and on an old kernel each probe, is a descriptor. Children get the old limit. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int main(int argc, char **argv)
{
	struct cbt_error error;
	struct args args;
	int status;

	fill_standard_descriptors();
	if (args_parse(&args, argc, argv, &error)) {
		status = say_error(&error);
	} else {
		survive_failed_writes();
		allow_many_descriptors();
		status = args.help || args.version ? help_command(&args) : args.command->run(&args);
	}
	args_free(&args);
	return status;
}
