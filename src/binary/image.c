#include "binary/image.h"

#include "binary/symbols.h"

#include <string.h>

#define MAX_RELOCATIONS (4 << 20)

void module_find_exports(struct module *module, const char *const *names, size_t count,
			 uint64_t *addresses)
{
	struct symbol_table table;
	Elf64_Sym entry;

	memset(addresses, 0, count * sizeof(*addresses));
	if (!module->arch || !symbol_table_read(module, module_elf(module), SHT_DYNSYM, &table))
		return;
	for (size_t i = 0; i < table.count; i++) {
		const char *name = symbol_table_get(&table, i, &entry);

		for (size_t j = 0; name && entry.st_shndx != SHN_UNDEF && j < count; j++)
			if (names[j] && *name == *names[j] && !strcmp(name, names[j]))
				addresses[j] = entry.st_value;
	}
	symbol_table_free(&table);
}

/* Data has two kinds: relative, which has no symbol, and a symbol's address. */
static void add_relocations(struct image *image, const GElf_Shdr *header,
			    const struct symbol_table *symbols)
{
	size_t count = header->sh_size / sizeof(Elf64_Rela);
	Elf64_Rela *entries = count <= MAX_RELOCATIONS
				      ? read_section(image->module, image->module->elf, header)
				      : NULL;

	for (size_t i = 0; entries && i < count; i++) {
		struct relocation relocation = { entries[i].r_offset, entries[i].r_addend };
		size_t index = ELF64_R_SYM(entries[i].r_info);
		Elf64_Sym symbol;

		if (index)
			relocation.value = symbol_table_get(symbols, index, &symbol) &&
							   symbol.st_shndx != SHN_UNDEF
						   ? relocation.value + symbol.st_value
						   : 0;
		if (!VEC_APPEND(&image->relocations, &relocation, 1))
			break;
	}
	free(entries);
}

static int by_address(const void *left, const void *right)
{
	const struct relocation *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

/* Packed relative relocations need no work: their values are in place. */
struct image image_open(struct module *module)
{
	struct image image = { .module = module };
	struct symbol_table symbols;
	GElf_Shdr header;

	if (!module->arch || !section_of_type(module_elf(module), SHT_RELA, &header))
		return image;
	symbol_table_read(module, module->elf, SHT_DYNSYM, &symbols);
	add_relocations(&image, &header, &symbols);
	symbol_table_free(&symbols);
	VEC_SORT(&image.relocations, by_address);
	return image;
}

void image_close(struct image *image)
{
	VEC_FREE(&image->relocations);
}

size_t image_read(const struct image *image, uint64_t address, void *buffer, size_t size)
{
	const struct relocation *all = image->relocations.items;
	size_t low = 0, high = image->relocations.count;

	size = module_read(image->module, address, buffer, size);
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; size >= sizeof(all->value) && low < image->relocations.count &&
	       all[low].address - address <= size - sizeof(all->value);
	     low++)
		memcpy((char *)buffer + (all[low].address - address), &all[low].value,
		       sizeof(all->value));
	return size;
}
