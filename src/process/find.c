#include "process/find.h"

#include "process/procfs.h"
#include "process/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COMM_LENGTH 15
#define MAX_LISTED 12
#define MAX_ANCESTORS 64

enum match {
	MATCH_NONE,
	MATCH_PART, /* only ever suggested: as root, a guess could land on the wrong program */
	MATCH_FILE_CASE,
	MATCH_CASE,
	MATCH_TRUNCATED,
	MATCH_FILE, /* it runs that file, but under another name, as through a link */
	MATCH_EXACT
};

struct wanted {
	const char *name; /* as typed, less its directory */
	const char *file; /* the same; but of a path, the whole, with links followed */
};

struct matches {
	enum match quality;
	size_t count;
	pid_t first;
	char list[MAX_LISTED * 32 + 8];
};

static int open_process(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static pid_t find_by_id(const char *text, struct cbt_error *error)
{
	long long id = strtoll(text, NULL, 10);
	int fd = id > 0 && id <= INT_MAX ? open_process((pid_t)id) : -1;
	char group[16];
	/* The id of a thread stands for its process. */
	bool found = fd >= 0 && procfs_read_status(fd, "Tgid:", group, sizeof(group));
	pid_t pid = found ? (pid_t)strtol(group, NULL, 10) : -1;

	if (fd >= 0)
		close(fd);
	if (!found)
		return fail(error, "no such process: %s; `ps -e` lists the ids", text);
	if (pid == getpid())
		return fail(error, "process %d is the tracer itself; name another one", pid);
	return pid;
}

static enum match match_name(const struct process *process, const char *comm,
			     const struct wanted *wanted)
{
	char path[PATH_MAX];
	ssize_t length = readlinkat(process->proc_fd, "exe", path, sizeof(path) - 1);
	const char *name = wanted->file, *base;

	path[length > 0 ? length : 0] = '\0';
	procfs_trim_deleted(path);
	base = basename(path);
	if (!strcmp(base, name) || !strcmp(path, name))
		return strncmp(comm, wanted->name, COMM_LENGTH) ? MATCH_FILE : MATCH_EXACT;
	if (!strcmp(comm, name))
		return MATCH_EXACT;
	if (!strncmp(comm, name, COMM_LENGTH))
		return MATCH_TRUNCATED;
	if (!strcasecmp(base, name))
		return strncasecmp(comm, name, COMM_LENGTH) ? MATCH_FILE_CASE : MATCH_CASE;
	if (!strcasecmp(comm, name))
		return MATCH_CASE;
	return strcasestr(comm, name) || strcasestr(base, name) ? MATCH_PART : MATCH_NONE;
}

static void consider(struct matches *matches, pid_t pid, const struct wanted *wanted)
{
	struct process process = { .pid = pid, .proc_fd = open_process(pid) };
	enum match quality = MATCH_NONE;
	struct task_stat stat;
	size_t used;

	if (process.proc_fd < 0)
		return;
	if (procfs_read_stat(process.proc_fd, "stat", &stat) && !stat.kernel_thread &&
	    (!task_is_dead(&stat) || process_live_tid(&process) > 0))
		quality = match_name(&process, stat.comm, wanted);
	close(process.proc_fd);
	if (quality == MATCH_NONE || quality < matches->quality)
		return;
	if (quality > matches->quality)
		*matches = (struct matches){ .quality = quality, .first = pid };
	used = strlen(matches->list);
	if (matches->count < MAX_LISTED)
		snprintf(matches->list + used, sizeof(matches->list) - used, "%s%d (%s)",
			 used ? ", " : "", pid, stat.comm);
	else if (matches->count == MAX_LISTED)
		snprintf(matches->list + used, sizeof(matches->list) - used, ", ...");
	matches->count++;
}

static size_t list_ancestors(pid_t ancestors[MAX_ANCESTORS])
{
	struct task_stat stat = { .parent = getpid() };
	size_t count = 0;
	char path[32];

	do {
		ancestors[count++] = stat.parent;
		snprintf(path, sizeof(path), "/proc/%d/stat", stat.parent);
	} while (count < MAX_ANCESTORS && procfs_read_stat(AT_FDCWD, path, &stat) && stat.parent);
	return count;
}

static pid_t find_by_name(const struct wanted *wanted, struct cbt_error *error)
{
	const char *name = wanted->file;
	pid_t ancestors[MAX_ANCESTORS];
	size_t ancestor_count = list_ancestors(ancestors);
	DIR *list = procfs_open_list(AT_FDCWD, "/proc");
	struct matches matches = { 0 };

	if (!list)
		return fail(error, "cannot read /proc: %s; mount it", strerror(errno));
	for (pid_t pid; (pid = procfs_next_id(list));) {
		size_t i = 0;

		while (i < ancestor_count && ancestors[i] != pid)
			i++;
		if (i == ancestor_count)
			consider(&matches, pid, wanted);
	}
	closedir(list);
	if (!matches.count)
		return fail(error,
			    "no such process: %s; start it first, or give its id from `ps -e`",
			    name);
	if (matches.quality == MATCH_PART)
		return fail(error, "no such process: %s; did you mean %s?", name, matches.list);
	if (matches.count > 1)
		return fail(error, "%zu processes are named %s: %s; give one of these ids",
			    matches.count, name, matches.list);
	return matches.first;
}

pid_t process_find(const char *pid_or_name, struct cbt_error *error)
{
	struct wanted wanted = { basename(pid_or_name), pid_or_name };
	char path[PATH_MAX];

	if (!pid_or_name[0])
		return fail_usage(error, "the process is empty; give its id or its name");
	if (!pid_or_name[strspn(pid_or_name, "0123456789")])
		return find_by_id(pid_or_name, error);
	/* The kernel knows a program by its absolute path, with links followed. */
	if (strchr(pid_or_name, '/') && realpath(pid_or_name, path))
		wanted.file = path;
	return find_by_name(&wanted, error);
}
