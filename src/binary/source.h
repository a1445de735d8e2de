/* The functions that DWARF describes. */
#ifndef BINARY_SOURCE_H
#define BINARY_SOURCE_H

#include "binary/module_private.h"

#define MAX_SCOPES 64

struct scopes {
	Dwarf_Die unit;
	Dwarf_Die functions[MAX_SCOPES]; /* the real function, then those inlined into it */
	size_t count;
};

/* False, with no functions, if no compilation unit covers ADDRESS. */
bool module_scopes_at(struct module *module, uint64_t address, struct scopes *scopes);

const char *die_string(Dwarf_Die *die, unsigned attribute);

/* The mangled name if there is one. */
const char *die_name(Dwarf_Die *die);

#endif
