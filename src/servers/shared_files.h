/* The files that a process shares with others through its memory. */
#ifndef SERVERS_SHARED_FILES_H
#define SERVERS_SHARED_FILES_H

#include "base/vec.h"

#include <stdint.h>

struct shared_file {
	uint64_t start, size, offset, device, inode;
	char path[256];
};

struct shared_files {
	VEC(struct shared_file);
};

/* The mappings whose path begins with PREFIX; none if the process is gone. Free with VEC_FREE. */
struct shared_files shared_files_of(int proc_fd, const char *prefix);

bool shared_files_overlap(const struct shared_files *a, const struct shared_files *b);

#endif
