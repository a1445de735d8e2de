#include "binary/symbols.h"

#include "binary/debug_file.h"
#include "binary/elf_file.h"
#include "binary/go_symbols.h"
#include "binary/ranges.h"

#include <string.h>
#include <unistd.h>

#define VERSION_HIDDEN 0x8000
#define MAX_NESTING 64 /* names inside a function, such as labels of assembly code */

void *read_section(const struct module *module, Elf *elf, const GElf_Shdr *header)
{
	char *data = header->sh_size <= MAX_SECTION_SIZE ? malloc(header->sh_size + 1) : NULL;
	bool read;

	if (!data)
		return NULL;
	if (elf == module->elf)
		read = module_read_file(module, header->sh_offset, data, header->sh_size);
	else
		read = pread(module->debug.fd, data, header->sh_size, (off_t)header->sh_offset) ==
		       (ssize_t)header->sh_size;
	if (!read) {
		free(data);
		return NULL;
	}
	data[header->sh_size] = '\0';
	return data;
}

bool symbol_table_read(const struct module *module, Elf *elf, uint32_t type,
		       struct symbol_table *table)
{
	GElf_Shdr symbols, strings, versions;

	*table = (struct symbol_table){ .narrow = gelf_getclass(elf) == ELFCLASS32 };
	if (!section_of_type(elf, type, &symbols) ||
	    !gelf_getshdr(elf_getscn(elf, symbols.sh_link), &strings))
		return false;
	table->entries = read_section(module, elf, &symbols);
	table->strings = read_section(module, elf, &strings);
	if (!table->entries || !table->strings) {
		symbol_table_free(table);
		return false;
	}
	table->count = symbols.sh_size / (table->narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
	table->strings_size = strings.sh_size;
	if (type == SHT_DYNSYM && section_of_type(elf, SHT_GNU_versym, &versions) &&
	    versions.sh_size / sizeof(uint16_t) >= table->count)
		table->versions = read_section(module, elf, &versions);
	return true;
}

void symbol_table_free(struct symbol_table *table)
{
	free(table->entries);
	free(table->strings);
	free(table->versions);
	*table = (struct symbol_table){ 0 };
}

char *symbol_table_get(const struct symbol_table *table, size_t index, Elf64_Sym *entry)
{
	if (index >= table->count)
		return NULL;
	if (table->narrow) {
		const Elf32_Sym *narrow = (const Elf32_Sym *)table->entries + index;

		*entry = (Elf64_Sym){ narrow->st_name,	narrow->st_info,  narrow->st_other,
				      narrow->st_shndx, narrow->st_value, narrow->st_size };
	} else {
		*entry = ((const Elf64_Sym *)table->entries)[index];
	}
	return entry->st_name < table->strings_size ? table->strings + entry->st_name : NULL;
}

bool module_imports(struct module *module, const char *symbol)
{
	struct symbol_table table;
	bool found = false;
	Elf64_Sym entry;

	symbol_table_read(module, module_elf(module), SHT_DYNSYM, &table);
	for (size_t i = 0; i < table.count && !found; i++) {
		const char *name = symbol_table_get(&table, i, &entry);

		found = name && entry.st_shndx == SHN_UNDEF && !strcmp(name, symbol);
	}
	symbol_table_free(&table);
	return found;
}

static void add_function(struct module *module, const struct symbol_table *table, size_t index)
{
	Elf64_Sym entry;
	char *name = symbol_table_get(table, index, &entry), *version;
	struct symbol *symbol;
	unsigned type;

	if (!name || !name[0] || name[0] == '@' || entry.st_shndx == SHN_UNDEF || !entry.st_value)
		return;
	type = ELF64_ST_TYPE(entry.st_info);
	/* mold names each PLT entry as if it were a function. */
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || strstr(name, "$plt"))
		return;
	symbol = VEC_ADD(&module->functions);
	if (!symbol)
		return;
	*symbol = (struct symbol){
		.name = name,
		.address = entry.st_value,
		.size = entry.st_size,
		.global = ELF64_ST_BIND(entry.st_info) != STB_LOCAL,
		.ifunc = type == STT_GNU_IFUNC,
		.old_version = table->versions && table->versions[index] & VERSION_HIDDEN,
	};
	version = strchr(name, '@');
	/* In a Go name, an @ is part of an import path. */
	if (version && !strchr(version, '/')) {
		symbol->old_version = version[1] != '@';
		*version = '\0';
	}
}

static void add_functions(struct module *module, Elf *elf, uint32_t type)
{
	struct symbol_table table;
	char **strings;

	if (!symbol_table_read(module, elf, type, &table))
		return;
	strings = VEC_ADD(&module->string_tables);
	if (strings) {
		for (size_t i = 0; i < table.count; i++)
			add_function(module, &table, i);
		*strings = table.strings;
		table.strings = NULL;
	}
	symbol_table_free(&table);
}

static int by_address_and_name(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: strcmp(a->name, b->name);
}

/* malloc before __libc_malloc, free before cfree, open before open64. */
static int public_first(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));

	if (!order)
		order = COMPARE(b->global, a->global);
	if (!order)
		order = COMPARE(a->old_version, b->old_version);
	if (!order)
		order = COMPARE(strlen(a->name), strlen(b->name));
	return order ? order : strcmp(a->name, b->name);
}

static void sort_and_merge(struct module *module)
{
	struct symbol *symbols = module->functions.items;
	size_t kept = 0;

	VEC_SORT(&module->functions, by_address_and_name);
	for (size_t i = 0; i < module->functions.count; i++) {
		if (kept && !by_address_and_name(&symbols[kept - 1], &symbols[i])) {
			symbols[kept - 1].global |= symbols[i].global;
			symbols[kept - 1].old_version &= symbols[i].old_version;
		} else {
			symbols[kept++] = symbols[i];
		}
	}
	module->functions.count = kept;
	for (size_t first = 0, end = 0; first < kept; first = end) {
		while (end < kept && symbols[end].address == symbols[first].address)
			end++;
		if (end - first > 1)
			qsort(symbols + first, end - first, sizeof(*symbols), public_first);
	}
}

static const struct symbol *read_functions(struct module *module, bool may_download, size_t *count)
{
	if (may_download ? !module->tried.downloaded_symbols : !module->tried.symbols) {
		Elf *elf = module_elf(module);

		forget_symbols(module);
		module->tried.symbols = true;
		module->tried.downloaded_symbols = may_download;
		add_functions(module, elf, SHT_SYMTAB);
		if (!module->functions.count)
			add_functions(module, module_debug_elf(module, may_download), SHT_SYMTAB);
		if (!module->functions.count)
			add_go_functions(module);
		add_functions(module, elf, SHT_DYNSYM);
		sort_and_merge(module);
	}
	*count = module->functions.count;
	return module->functions.items;
}

const struct symbol *module_functions(struct module *module, size_t *count)
{
	return read_functions(module, debug_finder_downloads(module->finder), count);
}

void forget_symbols(struct module *module)
{
	VEC_EACH(strings, &module->string_tables)
		free(*strings);
	VEC_FREE(&module->string_tables);
	VEC_FREE(&module->functions);
	module->tried.symbols = module->tried.downloaded_symbols = false;
}

/* Assembly code often gives its symbols no size. */
static uint64_t size_of(struct module *module, const struct symbol *symbol)
{
	const struct code_range *range;

	if (symbol->size)
		return symbol->size;
	range = module_range_at(module, symbol->address);
	return range && range->start == symbol->address ? range->size : 0;
}

const struct symbol *module_function_at(struct module *module, uint64_t address)
{
	size_t low = 0, high;
	const struct symbol *symbols = read_functions(module, false, &high), *found = NULL;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i-- > 0 && (found || low - i <= MAX_NESTING);) {
		const struct symbol *symbol = &symbols[i];

		if (found && symbol->address != found->address)
			break;
		if (symbol->address == address ||
		    address - symbol->address < size_of(module, symbol))
			found = symbol;
	}
	return found;
}

bool module_function_bounds(struct module *module, uint64_t address, uint64_t *start,
			    uint64_t *size)
{
	const struct symbol *symbol = module_function_at(module, address);
	const struct code_range *range;

	if (symbol && symbol->size) {
		*start = symbol->address;
		*size = symbol->size;
		return true;
	}
	range = module_range_at(module, address);
	if (range) {
		*start = range->start;
		*size = range->size;
	}
	return range;
}
