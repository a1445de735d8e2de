/* Opens ELF files, which may be broken, and finds their sections. */
#ifndef BINARY_ELF_FILE_H
#define BINARY_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#define BUILD_ID_MAX 64
#define MAX_SECTION_SIZE (1ULL << 30)
#define MAX_FILE_CONTENT (4ULL << 30) /* all sections together, unpacked */

/* Files are read, never mapped: one that is cut short under us must not raise SIGBUS. */
struct elf_file {
	int fd;
	Elf *elf;
};

/* Devices and pipes are never opened. IN_ROOT keeps symbolic links inside DIRECTORY. */
int open_regular_file(int directory, const char *path, bool in_root);
/* A new handle, or NULL if FD is not a sane ELF file. FD stays the caller's. */
Elf *elf_open(int fd);
bool elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);
Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);
void format_build_id(const void *bytes, size_t size, char text[2 * BUILD_ID_MAX + 1]);

#endif
