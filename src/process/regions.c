#include "process/regions.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* "start-end rw-p offset device inode path" */
static bool parse_line(char *text, struct region *region)
{
	*region = (struct region){ .start = strtoull(text, &text, 16) };
	if (*text != '-')
		return false;
	region->end = strtoull(text + 1, &text, 16);
	if (strncmp(text, " rw", 3) != 0 || strnlen(text, 5) < 5)
		return false;
	region->is_shared = text[4] == 's';
	region->is_heap = !strchr(text, '/') && strstr(text, "[heap]");
	text += strcspn(text, "/");
	snprintf(region->name, sizeof(region->name), "%.*s", (int)strcspn(text, "\n"), text);
	return true;
}

struct regions process_list_regions(const struct process *process)
{
	int directory = procfs_open_live(process);
	int fd = directory < 0 ? -1 : openat(directory, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	struct regions regions = { 0 };
	struct region region;
	uint64_t reached = 0;
	size_t capacity = 0;
	char *text = NULL;

	while (maps && getline(&text, &capacity, maps) > 0)
		if (parse_line(text, &region) && region.start >= reached &&
		    VEC_APPEND(&regions, &region, 1))
			reached = region.end;
	free(text);
	if (maps)
		fclose(maps);
	else if (fd >= 0)
		close(fd);
	if (directory >= 0)
		close(directory);
	return regions;
}

static int compare_address(const void *address, const void *item)
{
	const struct region *region = item;
	uint64_t at = *(const uint64_t *)address;

	return at < region->start ? -1 : at >= region->end;
}

const struct region *region_at(const struct regions *regions, uint64_t address)
{
	return regions->count ? bsearch(&address, regions->items, regions->count,
					sizeof(*regions->items), compare_address)
			      : NULL;
}
