#include "launch/user.h"

#include "base/error.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
	int resource;
	const char *label; /* in /proc/PID/limits */
} limits[USER_LIMITS] = {
	{ RLIMIT_RTPRIO, "Max realtime priority" },
	{ RLIMIT_MEMLOCK, "Max locked memory" },
	{ RLIMIT_NICE, "Max nice priority" },
};

static bool read_id(const char *variable, unsigned *id)
{
	const char *text = getenv(variable);
	unsigned long value;
	char *end;

	if (!text || *text < '0' || *text > '9')
		return false;
	value = strtoul(text, &end, 10);
	*id = (unsigned)value;
	return !*end && value < UINT_MAX;
}

bool user_invoking(uid_t *uid, gid_t *gid)
{
	const struct passwd *entry;

	if (geteuid() != 0 || !read_id("SUDO_UID", uid) || *uid == 0)
		return false;
	if (!read_id("SUDO_GID", gid)) {
		entry = getpwuid(*uid);
		*gid = entry ? entry->pw_gid : *uid;
	}
	return true;
}

static bool add_variable(struct user *user, const char *start, const char *rest)
{
	char *variable;

	return asprintf(&variable, "%s%s", start, rest) >= 0 &&
	       words_take(&user->variables, variable);
}

static bool add_account(struct user *user, const struct passwd *entry)
{
	int count = 0;

	getgrouplist(entry->pw_name, user->gid, NULL, &count);
	user->groups = calloc((size_t)count + 1, sizeof(gid_t));
	if (!user->groups || getgrouplist(entry->pw_name, user->gid, user->groups, &count) < 0)
		return false;
	user->group_count = count;
	return add_variable(user, "HOME=", entry->pw_dir) &&
	       add_variable(user, "USER=", entry->pw_name) &&
	       add_variable(user, "LOGNAME=", entry->pw_name) &&
	       add_variable(user, "SHELL=", entry->pw_shell);
}

/* Audio servers listen in the runtime folder. One that `sudo -E` kept is the better guess. */
static bool add_runtime_folder(struct user *user)
{
	const char *folder = getenv("XDG_RUNTIME_DIR");
	char usual[32], bus[PATH_MAX];
	struct stat status;

	snprintf(usual, sizeof(usual), "/run/user/%u", user->uid);
	if (!folder || stat(folder, &status) || status.st_uid != user->uid)
		folder = usual;
	snprintf(bus, sizeof(bus), "%s/bus", folder);
	if (!getenv("DBUS_SESSION_BUS_ADDRESS") && !access(bus, F_OK) &&
	    !add_variable(user, "DBUS_SESSION_BUS_ADDRESS=unix:path=", bus))
		return false;
	return add_variable(user, "XDG_RUNTIME_DIR=", folder);
}

/* The two numbers after LABEL in a file of /proc/PID. */
static bool read_pair(pid_t pid, const char *name, const char *label, rlim_t *first, rlim_t *second)
{
	char path[48], line[256], words[2][32] = { "", "" };
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, label, strlen(label)) &&
			sscanf(line + strlen(label), "%31s %31s", words[0], words[1]) > 0;
	fclose(file);
	*first = strcmp(words[0], "unlimited") == 0 ? RLIM_INFINITY : strtoull(words[0], NULL, 10);
	*second = strcmp(words[1], "unlimited") == 0 ? RLIM_INFINITY : strtoull(words[1], NULL, 10);
	return found;
}

/* The nearest of our ancestors that runs as UID, or 0. */
static pid_t find_ancestor(uid_t uid)
{
	rlim_t pid = (rlim_t)getppid(), real, effective;

	while (read_pair((pid_t)pid, "status", "Uid:", &real, &effective)) {
		if (effective == uid)
			return (pid_t)pid;
		if (!read_pair((pid_t)pid, "status", "PPid:", &pid, &real))
			break;
	}
	return 0;
}

/* sudo gave us root's limits, under which the user may have no real-time priority. */
static void find_limits(struct user *user)
{
	pid_t shell = find_ancestor(user->uid);

	user->has_limits = true;
	for (int i = 0; i < USER_LIMITS; i++)
		user->has_limits &= read_pair(shell, "limits", limits[i].label,
					      &user->limits[i].rlim_cur, &user->limits[i].rlim_max);
}

int user_load(struct user *user, uid_t uid, gid_t gid, struct cbt_error *error)
{
	const struct passwd *entry = getpwuid(uid);

	*user = (struct user){ .uid = uid, .gid = gid };
	if ((entry && !add_account(user, entry)) || !add_runtime_folder(user))
		return fail_memory(error);
	find_limits(user);
	return 0;
}

void user_free(struct user *user)
{
	free(user->groups);
	words_free(&user->variables);
}

int user_become(const struct user *user)
{
	/* Best effort: a container may forbid raising them. */
	for (int i = 0; user->has_limits && i < USER_LIMITS; i++)
		setrlimit(limits[i].resource, &user->limits[i]);
	if (setgroups((size_t)user->group_count, user->groups) || setgid(user->gid))
		return -1;
	return setuid(user->uid);
}
