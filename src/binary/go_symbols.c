#include "binary/go_symbols.h"

#include "binary/elf_file.h"
#include "binary/symbols.h"

#include <string.h>

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

struct go_header {
	uint32_t magic;
	uint8_t padding[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, counters, functions; /* offsets in the table */
};

struct go_entry {
	uint32_t start;	      /* past text_start */
	uint32_t description; /* past functions: its start again, then the offset of its name */
};

static void add_entries(struct module *module, const char *table, uint64_t size)
{
	struct go_entry entries[2];
	struct go_header header;
	uint32_t name;

	memcpy(&header, table, sizeof(header));
	if ((header.magic != GO_1_18 && header.magic != GO_1_20) || header.pointer_size != 8 ||
	    !header.text_start || header.names > size || header.functions > size ||
	    header.function_count >= (size - header.functions) / sizeof(entries[0]))
		return;
	for (uint64_t i = 0; i < header.function_count; i++) {
		uint64_t name_at;
		struct symbol *symbol;

		memcpy(entries, table + header.functions + i * sizeof(entries[0]), sizeof(entries));
		name_at = header.functions + entries[0].description + sizeof(uint32_t);
		if (name_at + sizeof(name) > size || entries[1].start <= entries[0].start)
			continue;
		memcpy(&name, table + name_at, sizeof(name));
		symbol = header.names + name < size ? VEC_ADD(&module->functions) : NULL;
		if (symbol)
			*symbol = (struct symbol){ .name = table + header.names + name,
						   .address = header.text_start + entries[0].start,
						   .size = entries[1].start - entries[0].start,
						   .global = true };
	}
}

void add_go_functions(struct module *module)
{
	Elf *elf = module_elf(module);
	GElf_Shdr header;
	char **table;

	if (!section_named(elf, ".gopclntab", &header) || header.sh_size < sizeof(struct go_header))
		return;
	table = VEC_ADD(&module->string_tables);
	if (table)
		*table = read_section(module, elf, &header);
	if (table && *table)
		add_entries(module, *table, header.sh_size);
}
