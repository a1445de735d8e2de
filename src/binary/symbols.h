/* A symbol table as it is in the file. */
#ifndef BINARY_SYMBOLS_H
#define BINARY_SYMBOLS_H

#include "binary/module_private.h"

struct symbol_table {
	void *entries;
	char *strings;
	uint16_t *versions;
	size_t count, strings_size;
	bool narrow;
};

/* A copy to free, with a NUL after it: libelf cannot be made to give its own memory back. */
void *read_section(const struct module *module, Elf *elf, const GElf_Shdr *header);

void forget_symbols(struct module *module);

/* ELF is the module's own or its debug file. On failure TABLE is empty. */
bool symbol_table_read(const struct module *module, Elf *elf, uint32_t type,
		       struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* Returns the entry's name, or NULL if there is no such entry. */
char *symbol_table_get(const struct symbol_table *table, size_t index, Elf64_Sym *entry);

#endif
