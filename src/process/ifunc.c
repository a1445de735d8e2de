#include "process/ifunc.h"

#include "binary/symbols.h"
#include "process/process.h"

#include <string.h>

struct ifunc_search {
	const struct process *process;
	struct module *module;
	const struct symbol *symbol;
	uint64_t found;
};

static bool refers_to_ifunc(const struct ifunc_search *search, const struct module *user,
			    const struct symbol_table *symbols, const GElf_Rela *relocation)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	const char *name;
	Elf64_Sym entry;

	if (type == user->arch->irelative)
		return user == search->module &&
		       (uint64_t)relocation->r_addend == search->symbol->address;
	if (type != user->arch->jump_slot && type != user->arch->glob_dat)
		return false;
	name = symbol_table_get(symbols, GELF_R_SYM(relocation->r_info), &entry);
	return name && !strcmp(name, search->symbol->name);
}

static void read_slot(struct ifunc_search *search, uint64_t slot)
{
	const struct mapping *mapping;
	uint64_t value;

	if (process_read(search->process, slot, &value, sizeof(value)) != sizeof(value))
		return;
	mapping = process_mapping_at(search->process, value);
	if (!mapping || mapping->module != search->module)
		return;
	value -= mapping->bias;
	/* A slot that is bound lazily points into the PLT until the first call. */
	if (value != search->symbol->address && !module_in_plt(search->module, value))
		search->found = value;
}

static void search_relocations(struct ifunc_search *search, const struct mapping *user)
{
	Elf *elf = module_elf(user->module);
	struct symbol_table symbols;
	GElf_Shdr header;

	if (!elf || !user->module->arch || user->gone)
		return;
	symbol_table_read(user->module, elf, SHT_DYNSYM, &symbols);
	for (Elf_Scn *section = NULL; !search->found && (section = elf_nextscn(elf, section));) {
		GElf_Rela block[256];

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		for (uint64_t at = 0; !search->found && at < header.sh_size; at += sizeof(block)) {
			uint64_t left = header.sh_size - at;
			size_t size = left < sizeof(block) ? left : sizeof(block);

			if (!module_read_file(user->module, header.sh_offset + at, block, size))
				break;
			for (size_t i = 0; i < size / sizeof(block[0]); i++)
				if (refers_to_ifunc(search, user->module, &symbols, &block[i]))
					read_slot(search, user->bias + block[i].r_offset);
		}
	}
	symbol_table_free(&symbols);
}

bool process_resolve_ifunc(const struct process *process, struct module *module,
			   const struct symbol *symbol, uint64_t *address)
{
	struct ifunc_search search = { process, module, symbol, 0 };

	VEC_EACH(mapping, &process->mappings)
		if (!search.found && mapping->module == module)
			search_relocations(&search, mapping);
	VEC_EACH(mapping, &process->mappings)
		if (!search.found && mapping->module != module)
			search_relocations(&search, mapping);
	*address = search.found;
	return search.found;
}
