/* Where a process keeps its data. */
#ifndef PROCESS_REGIONS_H
#define PROCESS_REGIONS_H

#include "process/process.h"

/* A writable mapping. */
struct region {
	uint64_t start, end;
	bool is_shared; /* it may be a device's, which a read could disturb */
	bool is_heap;	/* the first thread's */
	char name[48];	/* the start of its file's path */
};

struct regions {
	VEC(struct region); /* by address */
};

/* Empty if the process is gone. Free with VEC_FREE. */
struct regions process_list_regions(const struct process *process);

const struct region *region_at(const struct regions *regions, uint64_t address);

#endif
