#include "binary/elf_file.h"

#include "binary/module_private.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open_regular_file(int directory, const char *path, bool in_root)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int handle = in_root ? (int)syscall(SYS_openat2, directory, path, &how, sizeof(how))
			     : openat(directory, path, O_PATH | O_CLOEXEC);
	struct stat status;
	int fd = -1, cause = EINVAL;
	char link[40];

	if (handle < 0)
		return -1;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		/* O_NONBLOCK: the owner of a lease could otherwise keep us waiting. */
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		cause = errno;
	}
	close(handle);
	errno = cause;
	return fd;
}

static uint64_t unpacked_size(int fd, const GElf_Shdr *header)
{
	bool packed = header->sh_flags & SHF_COMPRESSED;
	uint64_t size = 0;
	char start[16];

	if (header->sh_type == SHT_NOBITS)
		return 0;
	if (header->sh_flags & SHF_ALLOC || header->sh_size < sizeof(start) ||
	    pread(fd, start, sizeof(start), (off_t)header->sh_offset) != sizeof(start))
		return header->sh_size;
	if (packed) {
		memcpy(&size, start + offsetof(Elf64_Chdr, ch_size), sizeof(size));
	} else if (!memcmp(start, "ZLIB", 4)) {
		memcpy(&size, start + 4, sizeof(size));
		size = be64toh(size);
	}
	return size > header->sh_size ? size : header->sh_size;
}

/* libelf allocates whatever a header asks for, and a sparse or packed file can ask for anything. */
static bool has_sane_sections(Elf *elf, int fd)
{
	bool wide = gelf_getclass(elf) == ELFCLASS64;
	uint64_t room = MAX_FILE_CONTENT;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		uint64_t size;

		if (!gelf_getshdr(section, &header))
			return false;
		size = wide ? unpacked_size(fd, &header) : header.sh_size;
		if (size > room)
			return false;
		room -= size;
	}
	return true;
}

/* A section count of 0 with a table means that the real one, of any size, is elsewhere. */
static bool has_extended_sections(int fd)
{
	Elf64_Ehdr wide;
	Elf32_Ehdr narrow;

	if (pread(fd, &wide, sizeof(wide), 0) != sizeof(wide))
		return true;
	memcpy(&narrow, &wide, sizeof(narrow));
	if (wide.e_ident[EI_CLASS] == ELFCLASS32)
		return !narrow.e_shnum && narrow.e_shoff;
	return !wide.e_shnum && wide.e_shoff;
}

Elf *elf_open(int fd)
{
	Elf *elf = fd < 0 || has_extended_sections(fd) ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (elf_kind(elf) == ELF_K_ELF && has_sane_sections(elf, fd))
		return elf;
	elf_end(elf);
	return NULL;
}

/* FILE owns FD from now on, whatever the result. */
bool elf_file_open(struct elf_file *file, int fd)
{
	*file = (struct elf_file){ fd, elf_open(fd) };
	return file->elf;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	*file = (struct elf_file){ .fd = -1 };
}

Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found;

		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

Elf_Scn *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

void format_build_id(const void *bytes, size_t size, char text[2 * BUILD_ID_MAX + 1])
{
	text[0] = '\0';
	for (size_t i = 0; i < size && size <= BUILD_ID_MAX; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}
