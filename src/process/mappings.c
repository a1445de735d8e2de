/* Turns /proc/PID/maps into modules. */
#include "process/mappings.h"

#include "binary/elf_file.h"
#include "binary/module_private.h"
#include "binary/module_set.h"
#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MAX_VDSO_SIZE (1 << 20)

struct maps_line {
	struct mapping mapping;
	dev_t device;
	char *path;
};

struct scan {
	const struct process *old;
	struct process new;
	int directory, root_fd;
	int cause; /* an errno that makes the result worthless */
};

/* "start-end r-xp offset major:minor inode path"; false unless it is executable. */
static bool parse_line(char *text, struct maps_line *line)
{
	unsigned major;

	*line = (struct maps_line){ .mapping.start = strtoull(text, &text, 16) };
	if (*text != '-')
		return false;
	line->mapping.end = strtoull(text + 1, &text, 16);
	if (strnlen(text, 6) < 6 || text[3] != 'x')
		return false;
	line->mapping.offset = strtoull(text + 5, &text, 16);
	major = strtoul(text, &text, 16);
	if (*text != ':')
		return false;
	line->device = makedev(major, strtoul(text + 1, &text, 16));
	line->mapping.inode = strtoull(text, &text, 10);
	line->path = text + strspn(text, " ");
	line->path[strcspn(line->path, "\n")] = '\0';
	procfs_trim_deleted(line->path);
	return true;
}

/* On btrfs and overlayfs, stat gives another device than maps does; the content then decides. */
static bool is_mapped_file(const struct scan *scan, const struct maps_line *line, int fd)
{
	char in_file[256], in_memory[sizeof(in_file)];
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || status.st_ino != line->mapping.inode)
		return false;
	if (status.st_dev == line->device)
		return true;
	size = pread(fd, in_file, sizeof(in_file), (off_t)line->mapping.offset);
	if (size <= 0 ||
	    process_read(scan->old, line->mapping.start, in_memory, size) != (size_t)size)
		return false;
	return !memcmp(in_file, in_memory, size);
}

static int checked(const struct scan *scan, const struct maps_line *line, int fd)
{
	if (fd < 0 || is_mapped_file(scan, line, fd))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

static int open_mapped_file(const struct scan *scan, const struct maps_line *line)
{
	char link[64];
	int fd;

	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, line->mapping.start,
		 line->mapping.end);
	fd = open_regular_file(scan->directory, link, false);
	if (fd >= 0 || errno == EINVAL)
		return fd;
	/* That takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE, and a mapping that holds still. */
	fd = checked(scan, line, open_regular_file(scan->root_fd, line->path, true));
	if (fd < 0)
		fd = checked(scan, line, open_regular_file(AT_FDCWD, line->path, false));
	if (fd < 0)
		fd = checked(scan, line, open_regular_file(scan->directory, "exe", false));
	return fd;
}

static struct module *read_vdso(const struct scan *scan, const struct mapping *mapping)
{
	size_t size = mapping->end - mapping->start;
	char *image = size <= MAX_VDSO_SIZE ? malloc(size) : NULL;

	if (image && process_read(scan->old, mapping->start, image, size) == size)
		return module_set_add_vdso(scan->old->modules, image, size);
	free(image);
	return NULL;
}

static struct module *known_module(const struct process *process, const struct mapping *mapping)
{
	const struct mapping *old = process_mapping_at(process, mapping->start);
	struct stat now;

	if (!old || old->gone || old->start != mapping->start || old->inode != mapping->inode ||
	    old->offset != mapping->offset || fstat(module_fd(old->module), &now))
		return NULL;
	return memcmp(&now.st_mtim, &old->module->modified, sizeof(now.st_mtim)) ? NULL
										 : old->module;
}

static struct module *find_module(struct scan *scan, const struct maps_line *line)
{
	struct module *module = known_module(scan->old, &line->mapping);
	int fd;

	if (!strcmp(line->path, "[vdso]"))
		return read_vdso(scan, &line->mapping);
	if (module || line->path[0] != '/')
		return module;
	fd = open_mapped_file(scan, line);
	if (fd < 0 && errno == EMFILE)
		scan->cause = EMFILE;
	return module_set_add_file(scan->old->modules, fd, line->path, scan->root_fd);
}

/*
 * With lld and mold, segments share pages of the file, so only an executable one can tell the
 * bias. While ld.so is at work, the first mapping spans the whole library: cut it to the segment.
 */
static bool place(struct mapping *mapping)
{
	uint64_t page = sysconf(_SC_PAGESIZE);

	VEC_EACH(segment, &mapping->module->segments) {
		uint64_t end;

		if (!segment->executable || mapping->offset < (segment->offset & -page) ||
		    mapping->offset >= segment->offset + segment->size)
			continue;
		mapping->bias =
			mapping->start - mapping->offset + segment->offset - segment->address;
		end = (mapping->bias + segment->address + segment->size + page - 1) & -page;
		if (end > mapping->start && end < mapping->end)
			mapping->end = end;
		return true;
	}
	return false;
}

static void add(struct scan *scan, const struct mapping *mapping)
{
	struct mapping *slot = VEC_ADD(&scan->new.mappings);

	if (slot)
		*slot = *mapping;
	else
		scan->cause = ENOMEM;
}

/* Reading address 0 is an error while the memory exists, and the end of the file afterwards. */
static bool memory_is_alive(const struct process *process)
{
	char byte;

	return pread(process->memory_fd, &byte, 1, 0) != 0;
}

static void read_maps(struct scan *scan, FILE *maps)
{
	size_t capacity = 0, lines = 0;
	struct maps_line line;
	uint64_t reached = 0;
	char *text = NULL;

	for (; !scan->cause && getline(&text, &capacity, maps) > 0; lines++) {
		/* The file is not one snapshot: a line can go back over an earlier one. */
		if (!parse_line(text, &line) || line.mapping.start < reached)
			continue;
		line.mapping.module = find_module(scan, &line);
		if (line.mapping.module && place(&line.mapping)) {
			add(scan, &line.mapping);
			reached = line.mapping.end;
		}
	}
	free(text);
	/* An exit or an exec in mid-read just ends the list early. */
	if (!scan->cause && (!lines || ferror(maps) || !memory_is_alive(scan->old)))
		scan->cause = ESRCH;
}

static int by_start(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void keep_unmapped(struct scan *scan)
{
	size_t live = scan->new.mappings.count, next = 0;

	VEC_EACH(old, &scan->old->mappings) {
		struct mapping gone = *old;

		while (next < live && scan->new.mappings.items[next].end <= old->start)
			next++;
		gone.gone = true;
		if (next == live || scan->new.mappings.items[next].start >= old->end)
			add(scan, &gone);
	}
	VEC_SORT(&scan->new.mappings, by_start);
}

static struct module *find_executable(const struct scan *scan)
{
	struct stat status;
	bool known = !fstatat(scan->directory, "exe", &status, 0);

	VEC_EACH(mapping, &scan->new.mappings)
		if (known && mapping->module->identity.st_ino == status.st_ino &&
		    mapping->module->identity.st_dev == status.st_dev)
			return mapping->module;
	return scan->new.mappings.count ? scan->new.mappings.items[0].module : NULL;
}

int mappings_update(struct process *process, int directory)
{
	struct scan scan = { .old = process, .directory = directory };
	int fd = openat(directory, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");

	if (!maps) {
		scan.cause = errno;
		if (fd >= 0)
			close(fd);
		return scan.cause;
	}
	scan.root_fd = openat(directory, "root", O_PATH | O_CLOEXEC);
	read_maps(&scan, maps);
	fclose(maps);
	if (scan.root_fd >= 0)
		close(scan.root_fd);
	scan.new.executable = find_executable(&scan);
	keep_unmapped(&scan);
	if (scan.cause || !scan.new.executable) {
		VEC_FREE(&scan.new.mappings);
		return scan.cause ? scan.cause : ENOEXEC;
	}
	VEC_FREE(&process->mappings);
	process->mappings = scan.new.mappings;
	process->executable = scan.new.executable;
	return 0;
}

const struct mapping *process_mapping_at(const struct process *process, uint64_t address)
{
	return mapping_at(&process->mappings, address);
}
