#include "discover/list.h"
#include "binary/elf_file.h"
#include "binary/module_set.h"
#include "process/host.h"
#include "session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* Without privilege there is no watch, but functions and USDT probes can still be listed. */
static int list_unwatched(pid_t pid, const char *glob, FILE *out, struct cbt_error *error)
{
	struct module_set *modules = module_set_new(NULL, 0, false);
	struct process *process;
	int result = -1;

	if (!modules)
		return fail_memory(error);
	process = process_open(pid, modules, error);
	if (process) {
		result = discovery_list(process, NULL, glob, out, error);
		process_close(process);
	}
	module_set_free(modules);
	return result;
}

int cbt_list(pid_t pid, const char *glob, FILE *out, struct cbt_error *error)
{
	struct cbt_options *options;
	struct session *session = NULL;
	int result;

	if (host_check(NULL))
		return list_unwatched(pid, glob, out, error);
	options = cbt_options_new();
	if (!options)
		return fail_memory(error);
	if (!cbt_options_set(options, "callback", "cycle", error) &&
	    !cbt_options_set(options, "audit", "none", error))
		session = session_open(options, pid, 0, error);
	cbt_options_free(options);
	if (!session)
		return -1;
	result = session_list(session, glob, out, error);
	session_free(session);
	return result;
}

/* Takes over FD. */
static int list_opened(int fd, const char *path, const char *glob, FILE *out,
		       struct cbt_error *error)
{
	struct module_set *modules = module_set_new(NULL, 0, false);
	int root, result;
	struct module *file;

	if (!modules) {
		close(fd);
		return fail_memory(error);
	}
	root = open("/", O_PATH | O_CLOEXEC);
	file = module_set_add_file(modules, fd, path, root);
	result = file ? discovery_list_file(file, glob, out, error)
		      : fail(error, "%s is no program, library or plug-in: it is not an ELF file",
			     path);
	if (root >= 0)
		close(root);
	module_set_free(modules);
	return result;
}

int cbt_list_file(const char *path, const char *glob, FILE *out, struct cbt_error *error)
{
	int fd = open_regular_file(AT_FDCWD, path, false);
	char directory[PATH_MAX], absolute[2 * PATH_MAX];

	if (fd < 0 && errno == EINVAL)
		return fail(error,
			    "%s is not a regular file; of a bundle, give the library inside it",
			    path);
	if (fd < 0)
		return fail(error, "cannot open %s: %m; for a running process, give -p", path);
	/* Links stay: a bundle may hold only a link to its library. */
	if (*path == '/' || !getcwd(directory, sizeof(directory)))
		return list_opened(fd, path, glob, out, error);
	snprintf(absolute, sizeof(absolute), "%s/%s", directory, path);
	return list_opened(fd, absolute, glob, out, error);
}
