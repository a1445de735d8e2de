/* Finds separate debug files. One is believed only if its build id or checksum matches. */
#ifndef BINARY_DEBUG_FILE_H
#define BINARY_DEBUG_FILE_H

#include "base/meter.h"
#include "binary/module_private.h"

/* Where to look, and what it has learnt there. For one thread at a time. */
struct debug_finder *debug_finder_new(const char *const *directories, size_t count,
				      bool debuginfod);
void debug_finder_free(struct debug_finder *finder);
void debug_finder_set_meter(struct debug_finder *finder, struct meter *meter);
bool debug_finder_downloads(const struct debug_finder *finder);

/* A descriptor, or -1. ROOT_FD is the target's root, or -1 for ours. */
int find_debug_file(struct debug_finder *finder, int root_fd, const char *name,
		    const char *build_id);

/* The module's debug file, or NULL. A download can take any time, so unwinding asks for none. */
Elf *module_debug_elf(struct module *module, bool may_download);

/* The file into which dwz moved what several debug files have in common: a descriptor, or -1. */
int find_shared_debug_file(const struct module *module, const char *path, const char *build_id);

#endif
