#include "launch/spawn.h"

#include "base/error.h"
#include "launch/wait.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum step {
	STEP_READY,
	STEP_SET_UP,
	STEP_USER,
	STEP_FOLDER,
	STEP_FIND,
	STEP_EXEC,
};

struct outcome {
	enum step step;
	int code;
};

static int status_of(struct outcome outcome)
{
	if (outcome.step == STEP_FIND && (outcome.code == ENOENT || outcome.code == ENOTDIR))
		return LAUNCH_NOT_FOUND;
	return outcome.step >= STEP_FIND ? LAUNCH_CANNOT_RUN : LAUNCH_FAILED;
}

/* From here to run_child is the forked side, which may follow a threaded parent: no malloc. */

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return access(path, X_OK) ? errno : 0;
}

static const char *search_path(const struct launch *launch)
{
	VEC_EACH(variable, &launch->environment)
		if (!strncmp(*variable, "PATH=", 5))
			return *variable + 5;
	return DEFAULT_PATH;
}

/* Not execvp, which hands what the kernel refuses to a shell. Returns an errno or 0. */
static int find_program(const char *name, const char *folders, char path[PATH_MAX])
{
	size_t size = strlen(name) + 1;
	int code = ENOENT;

	if (size > PATH_MAX)
		return ENAMETOOLONG;
	if (strchr(name, '/'))
		return check_program(memcpy(path, name, size));
	for (const char *at = folders;; at++) {
		size_t length = strcspn(at, ":");

		if (length + 1 + size <= PATH_MAX) {
			memcpy(path, at, length);
			path[length] = '/';
			memcpy(path + length + (length > 0), name, size);
			if (!check_program(path))
				return 0;
			if (check_program(path) == EACCES && !access(path, F_OK))
				code = EACCES;
		}
		at += length;
		if (!*at)
			return code;
	}
}

static void tell(int link, enum step step, int code)
{
	struct outcome outcome = { step, code };

	send(link, &outcome, sizeof(outcome), MSG_NOSIGNAL);
	if (step != STEP_READY)
		_exit(status_of(outcome));
}

_Noreturn static void run_child(const struct launch *launch, char **words, int link, int out,
				int err)
{
	char *no_variables[] = { NULL };
	char path[PATH_MAX], go;
	int code;

	if (setpgid(0, 0) || dup2(out, STDOUT_FILENO) < 0 || dup2(err, STDERR_FILENO) < 0)
		tell(link, STEP_SET_UP, errno);
	setrlimit(RLIMIT_NOFILE, &launch->descriptor_limit);
	if (launch->switches_user) {
		/* Ours close at exec; these are any that root was given. */
		fd_close_others(STDERR_FILENO + 1, &link, 1);
		if (user_become(&launch->user))
			tell(link, STEP_USER, errno);
	}
	if (launch->folder && chdir(launch->folder))
		tell(link, STEP_FOLDER, errno);
	code = find_program(words[0], search_path(launch), path);
	tell(link, code ? STEP_FIND : STEP_READY, code);
	if (read(link, &go, 1) != 1)
		_exit(LAUNCH_FAILED);
	sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
	execve(path, words, launch->environment.count ? launch->environment.items : no_variables);
	tell(link, STEP_EXEC, errno);
	_exit(LAUNCH_CANNOT_RUN);
}

static const char *why_it_cannot_run(struct outcome outcome)
{
	switch (outcome.code) {
	case EACCES:
		return "permission denied; is it executable (chmod +x)?";
	case ENOEXEC:
		return "it is not a program for this machine; a script needs a #! line";
	case ENOENT:
		return "its interpreter is missing; check its #! line, also for a CRLF ending";
	default:
		return strerror(outcome.code);
	}
}

static void explain(const struct spawn *spawn, struct outcome outcome, struct cbt_error *error)
{
	const struct launch *launch = spawn->launch;
	const char *name = spawn->program;
	const char *hint = launch->switches_user && outcome.code == EACCES
				   ? " (as the user who ran sudo; --keep-root keeps root)"
				   : "";

	errno = outcome.code;
	if (outcome.step == STEP_SET_UP)
		fail(error, "cannot start a process: %m");
	else if (outcome.step == STEP_USER)
		fail(error, "cannot become user %u: %m; --keep-root keeps root", launch->user.uid);
	else if (outcome.step == STEP_FOLDER)
		fail(error, "--cwd: cannot enter %s: %m%s", launch->folder, hint);
	else if (status_of(outcome) == LAUNCH_CANNOT_RUN)
		fail(error, "cannot run %s: %s%s", name, why_it_cannot_run(outcome), hint);
	else if (strchr(name, '/'))
		fail(error, "%s: not found%s", name,
		     launch->folder ? " from the --cwd folder" : "");
	else if (!launch->folder && !check_program(name))
		fail(error, "%s: command not found in PATH; write ./%s", name, name);
	else
		fail(error, "%s: command not found in PATH; give its path", name);
}

int spawn_prepare(struct spawn *spawn, const struct launch *launch, size_t stage, int out, int err,
		  struct cbt_error *error)
{
	char **words = launch->stages.items[stage].words.items;
	struct outcome outcome = { STEP_SET_UP, ECHILD };
	int ends[2] = { -1, -1 };

	*spawn = (struct spawn){ .pid = -1, .launch = launch, .program = words[0] };
	/* If our parent left it ignored, the status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		spawn->pid = fork();
	if (spawn->pid == 0) {
		close(ends[0]);
		run_child(launch, words, ends[1], out, err);
	}
	if (spawn->pid < 0)
		outcome.code = errno;
	spawn->link = ends[0];
	fd_close(&ends[1]);
	if (spawn->pid > 0 && read(spawn->link, &outcome, sizeof(outcome)) > 0 &&
	    outcome.step == STEP_READY)
		return 0;
	explain(spawn, outcome, error);
	spawn_discard(spawn);
	return status_of(outcome);
}

void spawn_release(struct spawn *spawn)
{
	send(spawn->link, "", 1, MSG_NOSIGNAL);
}

bool spawn_failed(struct spawn *spawn, struct cbt_error *error)
{
	struct outcome outcome;

	if (recv(spawn->link, &outcome, sizeof(outcome), MSG_DONTWAIT) != sizeof(outcome))
		return false;
	explain(spawn, outcome, error);
	return true;
}

void spawn_discard(struct spawn *spawn)
{
	shutdown(spawn->link, SHUT_WR);
	fd_close(&spawn->link);
	if (spawn->pid > 0)
		waitpid(spawn->pid, NULL, 0);
	spawn->pid = -1;
}

int spawn_check(const struct launch *launch, size_t stage, struct cbt_error *error)
{
	struct spawn spawn;
	int status = spawn_prepare(&spawn, launch, stage, STDOUT_FILENO, STDERR_FILENO, error);

	if (!status)
		spawn_discard(&spawn);
	return status;
}
