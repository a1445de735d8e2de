/* Opening a module reads only its program headers and its build id. */
#include "binary/cfi.h"
#include "binary/debug_info.h"
#include "binary/elf_file.h"
#include "binary/symbolise.h"
#include "binary/symbols.h"

#include <string.h>
#include <unistd.h>

#define MAX_PROGRAM_HEADERS 256

bool module_read_file(const struct module *module, uint64_t offset, void *buffer, size_t size)
{
	uint64_t file_size = module->identity.st_size;

	if (offset > file_size || size > file_size - offset)
		return false;
	if (!module->image)
		return pread(module->fd, buffer, size, (off_t)offset) == (ssize_t)size;
	memcpy(buffer, module->image + offset, size);
	return true;
}

static void read_build_id(struct module *module, const Elf64_Phdr *header)
{
	uint8_t notes[1024];
	size_t size = header->p_filesz < sizeof(notes) ? header->p_filesz : sizeof(notes);
	size_t mask = header->p_align == 8 ? 7 : 3;
	Elf64_Nhdr note;

	if (!module_read_file(module, header->p_offset, notes, size))
		return;
	for (size_t at = 0; at + sizeof(note) <= size;) {
		size_t name = at + sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = (name + note.n_namesz + mask) & ~mask;
		if (value + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !memcmp(notes + name, "GNU", 4))
			format_build_id(notes + value, note.n_descsz, module->build_id);
		at = (value + note.n_descsz + mask) & ~mask;
	}
}

static bool add_program_header(struct module *module, const Elf64_Phdr *header)
{
	struct segment *segment;

	if (header->p_type == PT_NOTE && !module->build_id[0])
		read_build_id(module, header);
	if (header->p_type != PT_LOAD || header->p_vaddr + header->p_filesz < header->p_vaddr)
		return true;
	segment = VEC_ADD(&module->segments);
	if (segment)
		*segment = (struct segment){ header->p_vaddr, header->p_offset, header->p_filesz,
					     header->p_flags & PF_W ? header->p_memsz : 0,
					     header->p_flags & PF_X };
	return segment;
}

static bool read_headers_32(struct module *module)
{
	Elf32_Ehdr file;
	Elf32_Phdr narrow;

	if (!module_read_file(module, 0, &file, sizeof(file)) || file.e_phnum > MAX_PROGRAM_HEADERS)
		return false;
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (!module_read_file(module, file.e_phoff + i * sizeof(narrow), &narrow,
				      sizeof(narrow)))
			return false;
		Elf64_Phdr wide = { narrow.p_type,  narrow.p_flags, narrow.p_offset,
				    narrow.p_vaddr, narrow.p_paddr, narrow.p_filesz,
				    narrow.p_memsz, narrow.p_align };

		if (!add_program_header(module, &wide))
			return false;
	}
	return true;
}

static bool read_headers(struct module *module)
{
	Elf64_Phdr headers[MAX_PROGRAM_HEADERS];
	Elf64_Ehdr file;

	if (!module_read_file(module, 0, &file, sizeof(file)) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (file.e_ident[EI_CLASS] == ELFCLASS32)
		return read_headers_32(module);
	if (file.e_ident[EI_CLASS] != ELFCLASS64 || file.e_phnum > MAX_PROGRAM_HEADERS ||
	    !module_read_file(module, file.e_phoff, headers, file.e_phnum * sizeof(headers[0])))
		return false;
	if (file.e_machine == EM_X86_64)
		module->arch = &arch_x86_64;
	if (file.e_machine == EM_AARCH64)
		module->arch = &arch_arm64;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (!add_program_header(module, &headers[i]))
			return false;
	return true;
}

struct module *module_new(int fd, char *image, size_t image_size, const char *path)
{
	struct module *module = calloc(1, sizeof(*module));

	if (!module) {
		free(image);
		elf_file_close(&(struct elf_file){ .fd = fd });
		return NULL;
	}
	module->fd = fd;
	module->debug.fd = module->root_fd = -1;
	module->image = image;
	module->identity.st_size = (off_t)image_size;
	module->path = strdup(path);
	if (module->path && (image || !fstat(fd, &module->identity)) && read_headers(module))
		return module;
	module_free(module);
	return NULL;
}

void module_init_reader(struct module *reader, const struct module *module,
			struct debug_finder *finder)
{
	*reader = (struct module){
		.arch = module->arch,
		.path = module->path,
		.image = module->image,
		.identity = module->identity,
		.fd = module->fd,
		.root_fd = module->root_fd,
		.segments = module->segments,
		.finder = finder,
		.debug.fd = -1,
	};
	memcpy(reader->build_id, module->build_id, sizeof(reader->build_id));
}

void module_forget_functions(struct module *module)
{
	forget_symbols(module);
	debug_info_free(module->debug_info);
	module->debug_info = NULL;
}

void module_close_reader(struct module *reader)
{
	module_forget_functions(reader);
	cfi_free(reader->cfi);
	VEC_FREE(&reader->probes);
	VEC_FREE(&reader->ranges);
	elf_end(reader->elf);
	elf_file_close(&reader->debug);
}

void module_free(struct module *module)
{
	symboliser_free(module->symboliser);
	module_close_reader(module);
	VEC_FREE(&module->segments);
	if (module->fd >= 0)
		close(module->fd);
	free(module->image);
	free(module->path);
	free(module);
}

Elf *module_elf(struct module *module)
{
	if (!module->tried.elf)
		module->elf = module->image ? elf_memory(module->image, module->identity.st_size)
					    : elf_open(module->fd);
	module->tried.elf = true;
	return module->elf;
}

const char *module_name(const struct module *module)
{
	const char *slash = strrchr(module->path, '/');

	return slash ? slash + 1 : module->path;
}

const char *module_path(const struct module *module)
{
	return module->path;
}

const char *module_build_id(const struct module *module)
{
	return module->build_id[0] ? module->build_id : NULL;
}

int module_fd(const struct module *module)
{
	return module->fd;
}

bool module_is_foreign(const struct module *module)
{
	return module->segments.count && !module->arch;
}

int module_root(const struct module *module)
{
	return module->root_fd;
}

bool module_is_go(const struct module *module)
{
	GElf_Shdr header;

	/* Opening the file lazily changes nothing that a caller can see. */
	return section_named(module_elf((struct module *)module), ".go.buildinfo", &header);
}

const struct segment *module_segment_at(const struct module *module, uint64_t address)
{
	VEC_EACH(segment, &module->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

bool module_file_offset(const struct module *module, uint64_t address, uint64_t *offset)
{
	const struct segment *segment = module_segment_at(module, address);

	if (!segment || !segment->executable)
		return false;
	*offset = address - segment->address + segment->offset;
	return true;
}

bool module_data_segment(const struct module *module, size_t index, uint64_t *address,
			 uint64_t *size)
{
	VEC_EACH(segment, &module->segments)
		if (segment->data_size && index-- == 0) {
			*address = segment->address;
			*size = segment->data_size;
			return true;
		}
	return false;
}

size_t module_read(const struct module *module, uint64_t address, void *buffer, size_t size)
{
	const struct segment *segment = module_segment_at(module, address);
	uint64_t skip;

	if (!segment)
		return 0;
	skip = address - segment->address;
	if (size > segment->size - skip)
		size = segment->size - skip;
	return module_read_file(module, segment->offset + skip, buffer, size) ? size : 0;
}

bool module_in_plt(struct module *module, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (section_named(module_elf(module), names[i], &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	return false;
}
