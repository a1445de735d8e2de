#include "process/pages.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#define PAGES_AT_ONCE 512

int process_open_pages(const struct process *process)
{
	int directory = procfs_open_live(process), pages;

	if (directory < 0)
		return -1;
	pages = openat(directory, "pagemap", O_RDONLY | O_CLOEXEC);
	close(directory);
	return pages;
}

static size_t read_entries(int pages, uint64_t first, uint64_t *entries, size_t count)
{
	ssize_t got =
		pread(pages, entries, count * sizeof(*entries), (off_t)(first * sizeof(*entries)));

	return got > 0 ? got / sizeof(*entries) : 0;
}

uint64_t pages_find_run(int pages, uint64_t start, uint64_t end, uint64_t most_resident,
			bool *resident)
{
	uint64_t entries[PAGES_AT_ONCE], size = getpagesize(), first = start / size;
	size_t count = read_entries(pages, first, entries,
				    MIN(PAGES_AT_ONCE, howmany(most_resident, size)));
	size_t run = 0;

	*resident = count && entries[0] >> 63;
	if (count && !*resident)
		count = read_entries(pages, first, entries, PAGES_AT_ONCE);
	if (!count)
		return end;
	do
		run++;
	while (run < count && entries[run] >> 63 == *resident);
	return MIN(end, *resident ? MIN((first + run) * size, start + most_resident)
				  : (first + run) * size);
}
