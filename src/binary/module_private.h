/* What the files of this folder share about a module. */
#ifndef BINARY_MODULE_PRIVATE_H
#define BINARY_MODULE_PRIVATE_H

#include "base/table.h"
#include "binary/arch.h"
#include "binary/elf_file.h"
#include "binary/ranges.h"
#include "binary/usdt.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/stat.h>

struct segment {
	uint64_t address, offset, size; /* the part that is in the file */
	uint64_t data_size;		/* in memory, if it is writable; otherwise 0 */
	bool executable;
};

struct module {
	/* These never change once the module is in its set, so any thread may read them. */
	struct module_set *set;
	const struct arch *arch; /* NULL for 32-bit and foreign code */
	char *path, *image;	 /* the vDSO has an image in place of a file */
	char build_id[2 * BUILD_ID_MAX + 1];
	struct stat identity;
	int fd;
	int root_fd; /* the target's root directory, owned by the set; or -1 */
	VEC(struct segment) segments;

	struct symboliser *symboliser; /* under the set's symbolising_lock */

	/* The rest belongs to one thread at a time, and most of it is read on first use. */
	struct timespec modified;
	struct debug_finder *finder;
	struct {
		bool elf, debug, download, symbols, downloaded_symbols, usdt, ranges;
	} tried;
	Elf *elf;
	struct elf_file debug;
	VEC(struct symbol) functions;
	VEC(char *) string_tables;
	VEC(struct usdt_probe) probes;
	VEC(struct code_range) ranges;
	struct debug_info *debug_info;
	struct cfi *cfi;
};

struct root_directory {
	int fd;
	struct statx identity;
};

struct module_set {
	VEC(struct module *) modules;
	VEC(struct root_directory) roots;
	struct debug_finder *finder;
	pthread_mutex_t symbolising_lock;
	struct debug_finder *symbolising_finder;
};

/* module.c. Takes over FD or IMAGE, even on failure. NULL if it is not an ELF file. */
struct module *module_new(int fd, char *image, size_t image_size, const char *path);
void module_free(struct module *module);
/* A second reader of the same file, which borrows what never changes and shares nothing else. */
void module_init_reader(struct module *reader, const struct module *module,
			struct debug_finder *finder);
void module_close_reader(struct module *reader);
Elf *module_elf(struct module *module);
bool module_read_file(const struct module *module, uint64_t offset, void *buffer, size_t size);
const struct segment *module_segment_at(const struct module *module, uint64_t address);
/* Returns the number of bytes read, which is short at the end of the segment. */
size_t module_read(const struct module *module, uint64_t address, void *buffer, size_t size);
bool module_in_plt(struct module *module, uint64_t address);

/* symbols.c: the best name of the function that holds ADDRESS, or NULL. */
const struct symbol *module_function_at(struct module *module, uint64_t address);

#endif
