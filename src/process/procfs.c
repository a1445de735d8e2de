#include "process/procfs.h"

#include "process/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PF_KTHREAD 0x00200000

/* As numbered in proc(5). */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_CPU = 39,
	FIELD_RT_PRIORITY = 40,
	FIELD_POLICY = 41
};

static void read_stat_fields(char *text, struct task_stat *stat)
{
	char *rest;
	int field = FIELD_STATE;

	for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		long value = strtol(word, NULL, 10);

		if (field == FIELD_STATE)
			stat->state = word[0];
		else if (field == FIELD_PARENT)
			stat->parent = (pid_t)value;
		else if (field == FIELD_FLAGS)
			stat->kernel_thread = value & PF_KTHREAD;
		else if (field == FIELD_CPU)
			stat->cpu = (int)value;
		else if (field == FIELD_RT_PRIORITY)
			stat->priority = (int)value;
		else if (field == FIELD_POLICY)
			stat->policy = (int)value;
		field++;
	}
}

bool procfs_read_stat(int directory, const char *path, struct task_stat *stat)
{
	char text[2048], *first, *last;
	ssize_t size;
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[size > 0 ? size : 0] = '\0';
	/* The name may hold anything, brackets too. */
	first = strchr(text, '(');
	last = strrchr(text, ')');
	if (!first || !last || last < first) {
		errno = ESRCH;
		return false;
	}
	*stat = (struct task_stat){ 0 };
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(last - first - 1), first + 1);
	read_stat_fields(last + 1, stat);
	return true;
}

bool task_is_dead(const struct task_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

bool procfs_read_status(int directory, const char *key, char *value, size_t size)
{
	int fd = openat(directory, "status", O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	size_t capacity = 0, length = strlen(key);
	bool found = false;
	char *line = NULL;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return false;
	}
	while (!found && getline(&line, &capacity, file) > 0)
		found = !strncmp(line, key, length);
	if (found) {
		const char *start = line + length + strspn(line + length, " \t");

		snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
	}
	free(line);
	fclose(file);
	return found;
}

DIR *procfs_open_list(int directory, const char *path)
{
	int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);

	if (!list && fd >= 0)
		close(fd);
	return list;
}

pid_t procfs_next_id(DIR *list)
{
	for (const struct dirent *entry; (entry = readdir(list));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	return 0;
}

int procfs_open_live(const struct process *process)
{
	pid_t tid = process_live_tid(process);
	char path[32];
	int fd;

	if (tid < 0) {
		errno = ESRCH;
		return -1;
	}
	/* Not task/TID, which has no map_files. */
	snprintf(path, sizeof(path), "/proc/%d", tid);
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* The id may have gone to a stranger meanwhile. */
	snprintf(path, sizeof(path), "task/%d", tid);
	if (fd >= 0 && faccessat(process->proc_fd, path, F_OK, 0)) {
		close(fd);
		errno = ESRCH;
		return -1;
	}
	return fd;
}

void procfs_trim_deleted(char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path), mark_length = sizeof(mark) - 1;

	if (length > mark_length && !strcmp(path + length - mark_length, mark))
		path[length - mark_length] = '\0';
}
