#include "servers/shared_files.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_SHARED_FILES 16384

/* "7f00-7f10 rw-s 00000000 00:01 1027   /dev/shm/name" */
static bool parse_line(char *line, const char *prefix, struct shared_file *file)
{
	char *at, *path = strchr(line, '/');

	if (!path || strncmp(path, prefix, strlen(prefix)) != 0)
		return false;
	file->start = strtoull(line, &at, 16);
	file->size = strtoull(at + 1, &at, 16) - file->start;
	if (at[4] != 's')
		return false;
	file->offset = strtoull(at + 5, &at, 16);
	file->device = strtoull(at, &at, 16) << 32;
	file->device |= strtoull(at + 1, &at, 16);
	file->inode = strtoull(at, NULL, 10);
	path[strcspn(path, "\n")] = '\0';
	procfs_trim_deleted(path);
	snprintf(file->path, sizeof(file->path), "%s", path);
	return true;
}

struct shared_files shared_files_of(int proc_fd, const char *prefix)
{
	int fd = openat(proc_fd, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	struct shared_files files = { 0 };
	struct shared_file file;
	char *line = NULL;
	size_t size = 0;

	while (maps && files.count < MOST_SHARED_FILES && getline(&line, &size, maps) > 0)
		if (parse_line(line, prefix, &file) && !VEC_APPEND(&files, &file, 1))
			break;
	free(line);
	if (maps)
		fclose(maps);
	else if (fd >= 0)
		close(fd);
	return files;
}

bool shared_files_overlap(const struct shared_files *a, const struct shared_files *b)
{
	VEC_EACH(one, a)
		VEC_EACH(other, b)
			if (one->inode == other->inode && one->device == other->device)
				return true;
	return false;
}
