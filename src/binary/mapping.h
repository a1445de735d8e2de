/* Where modules lie in an address space. */
#ifndef BINARY_MAPPING_H
#define BINARY_MAPPING_H

#include "base/vec.h"

#include <stdint.h>

struct module;

/* An executable mapping of a module. */
struct mapping {
	uint64_t start, end;
	uint64_t bias; /* address in memory minus address in the ELF file */
	uint64_t inode, offset;
	struct module *module;
	bool gone; /* unmapped, and kept for late stack copies until something takes its place */
};

struct mappings {
	VEC(struct mapping); /* by address, without overlap */
};

const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address);

#endif
