#include "servers/source.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void server_notify(const struct server *server, enum cbt_notice_kind kind, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	server->host->notice(server->host->context, kind, text);
}

void server_name_member(const struct server *server, struct live_graph *graph,
			struct live_member *member, const char *name, pid_t pid)
{
	struct task_stat task;
	struct stat owner;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (pid != member->pid && procfs_read_stat(AT_FDCWD, path, &task)) {
		memcpy(member->comm, task.comm, sizeof(member->comm));
		/* A user's server must not be able to point our probes at another's process. */
		if (!server->uid || (!stat(path, &owner) && owner.st_uid == server->uid))
			server->host->on_member(server->host->context, pid);
	}
	books_name_member(graph, member, name ?: *member->comm ? member->comm : "?", pid);
}

bool server_shares_namespace(const struct server *server, const char *name)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/%s", name);
	return !stat(path, &ours) && !fstatat(server->proc_fd, name, &theirs, 0) &&
	       ours.st_ino == theirs.st_ino;
}

void server_path(const struct server *server, const char *path, char ours[PATH_MAX])
{
	if (server_shares_namespace(server, "ns/mnt"))
		snprintf(ours, PATH_MAX, "%s", path);
	else
		snprintf(ours, PATH_MAX, "/proc/%d/root%.4000s", server->pid, path);
}

int open_proc_folder(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}
