/* The bounds of functions according to .eh_frame, which stripping leaves in place. */
#ifndef BINARY_RANGES_H
#define BINARY_RANGES_H

#include "binary/module.h"

struct code_range {
	uint64_t start, size;
	bool has_handlers; /* the exception unwinder may enter it anywhere */
};

/* The entry of .eh_frame that covers ADDRESS, or NULL. */
const struct code_range *module_range_at(struct module *module, uint64_t address);

#endif
