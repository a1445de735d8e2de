/* Finds the tables of plug-ins that were loaded before we came, by pointers into their code. */
#ifndef PLUGINS_SCAN_H
#define PLUGINS_SCAN_H

#include "plugins/catalogue.h"

/* A plug-in file in one address space. */
struct loaded_file {
	struct plugin_file *file;
	uint64_t start, end, bias; /* the first two are of its code */
};

struct scan_listener {
	void (*on_table)(void *context, const struct loaded_file *loaded, uint64_t address,
			 const struct plugin_table *table);
	/* Optional: every aligned word of the heap that could be a pointer to data. */
	void (*on_pointer)(void *context, struct memory *memory, uint64_t address, uint64_t word);
	void *context;
};

/* Starts zeroed, but for the listener and the process. */
struct scan {
	struct scan_listener listener;
	const struct process *process; /* NULL for a file that is not running */
	VEC(struct loaded_file) files; /* by address */
	struct regions regions;
	uint64_t reached; /* in the heap */
};

/* Begins afresh, with no files. */
void scan_restart(struct scan *scan);
void scan_free(struct scan *scan);

/* A file's own data, and the descriptors that it points to. Quick. */
void scan_data(struct scan *scan, const struct loaded_file *loaded);

/* The same for a file that is not running. */
void scan_image(struct scan *scan, struct plugin_file *file, const struct image *image);

/* All private memory that is resident, from where the last call ended. True once it is through. */
bool scan_heap(struct scan *scan, uint64_t deadline);

#endif
