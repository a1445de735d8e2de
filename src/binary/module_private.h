/* What the files of this folder share about a module. */
#ifndef BINARY_MODULE_PRIVATE_H
#define BINARY_MODULE_PRIVATE_H

#include "base/table.h"
#include "binary/arch.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#define BUILD_ID_MAX 64
#define MAX_SECTION_SIZE (1ULL << 30)
#define MAX_FILE_CONTENT (4ULL << 30) /* all sections together, unpacked */

/* Files are read, never mapped: one that is cut short under us must not raise SIGBUS. */
struct elf_file {
	int fd;
	Elf *elf;
};

struct segment {
	uint64_t address, offset, size; /* the part that is in the file */
	uint64_t data_size;		/* in memory, if it is writable; otherwise 0 */
	bool executable;
};

struct code_range {
	uint64_t start, size;
	bool has_handlers; /* the exception unwinder may enter it anywhere */
};

struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct die_ranges {
	VEC(struct die_range) list;
};

struct module {
	struct module_set *set;
	const struct arch *arch; /* NULL for 32-bit and foreign code */
	char *path, *image;	 /* the vDSO has an image in place of a file */
	char build_id[2 * BUILD_ID_MAX + 1];
	struct stat identity;
	int root_fd; /* the target's root directory, owned by the set; or -1 */
	VEC(struct segment) segments;
	struct elf_file file, debug, shared_debug;

	/* Each of the rest is read on first use. */
	struct {
		bool elf, debug, symbols, usdt, ranges, dwarf, units, cfi;
	} tried;
	VEC(struct symbol) functions;
	VEC(char *) string_tables;
	VEC(struct usdt_probe) probes;
	VEC(struct code_range) ranges;
	struct die_ranges units;
	Dwarf *dwarf, *shared_dwarf;
	Dwarf_CFI *eh_frame;
	struct table frame_rules, unit_functions, named_addresses, names;
};

struct root_directory {
	int fd;
	struct statx identity;
};

struct module_set {
	VEC(struct module *) modules;
	VEC(struct root_directory) roots;
	VEC(char *) debug_dirs;
	struct table debug_paths; /* of the files below debug_dirs, by build id */
	bool debug_dirs_indexed;
	bool use_debuginfod;
	struct debuginfod *debuginfod;
};

/* module.c. Takes over FD or IMAGE, even on failure. NULL if it is not an ELF file. */
struct module *module_new(int fd, char *image, size_t image_size, const char *path);
void module_free(struct module *module);
Elf *module_elf(struct module *module);
bool module_read_file(const struct module *module, uint64_t offset, void *buffer, size_t size);
const struct segment *module_segment_at(const struct module *module, uint64_t address);
/* Returns the number of bytes read, which is short at the end of the segment. */
size_t module_read(const struct module *module, uint64_t address, void *buffer, size_t size);
bool module_in_plt(struct module *module, uint64_t address);

/* module_set.c. These take over FD and IMAGE likewise. ROOT_FD comes from module_set_root. */
struct module *module_set_add_file(struct module_set *modules, int fd, const char *path,
				   int root_fd);
struct module *module_set_add_vdso(struct module_set *modules, char *image, size_t size);
int module_set_root(struct module_set *modules, int process_fd);

/* elf_file.c. Devices and pipes are never opened. IN_ROOT keeps symbolic links inside DIRECTORY. */
int open_regular_file(int directory, const char *path, bool in_root);
bool elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);
Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);
void format_build_id(const void *bytes, size_t size, char text[2 * BUILD_ID_MAX + 1]);

/* debug_file.c */
Elf *module_debug_elf(struct module *module);
Elf *module_shared_debug_elf(struct module *module, const char *path, const char *build_id);
int find_debug_file(struct module_set *modules, int root_fd, const char *name,
		    const char *build_id);
void debuginfod_release(struct debuginfod *debuginfod);

/* symbols.c: the best name of the function that holds ADDRESS, or NULL. */
const struct symbol *module_function_at(struct module *module, uint64_t address);

/* ranges.c: the entry of .eh_frame that covers ADDRESS, or NULL. */
const struct code_range *module_range_at(struct module *module, uint64_t address);

/* debug_info.c */
Dwarf *module_dwarf(struct module *module);

#endif
