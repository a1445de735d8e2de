/* The functions that DWARF describes. */
#ifndef BINARY_DEBUG_INFO_H
#define BINARY_DEBUG_INFO_H

#include "binary/module_private.h"

#define MAX_INLINE_DEPTH 64

struct inline_chain {
	Dwarf_Die unit;
	Dwarf_Die functions[MAX_INLINE_DEPTH]; /* the real function, then those inlined into it */
	size_t count;
};

/* False, with no functions, if no compilation unit covers ADDRESS. */
bool module_inline_chain_at(struct module *module, uint64_t address, struct inline_chain *chain);

void debug_info_free(struct debug_info *info);

const char *die_string(Dwarf_Die *die, unsigned attribute);

/* The mangled name if there is one. */
const char *die_name(Dwarf_Die *die);

#endif
