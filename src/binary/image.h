/* A shared library's exports, and its data as the loader would leave it at address 0. */
#ifndef BINARY_IMAGE_H
#define BINARY_IMAGE_H

#include "binary/module.h"

/* The address of each of NAMES that the module exports, a function or data; 0 for the others. */
void module_find_exports(struct module *module, const char *const *names, size_t count,
			 uint64_t *addresses);

struct relocation {
	uint64_t address, value;
};

/* Pointers into other modules read as 0. Nothing is run, so what constructors set is missing. */
struct image {
	struct module *module;
	VEC(struct relocation) relocations; /* by address */
};

/* Best effort. */
struct image image_open(struct module *module);
void image_close(struct image *image);

/* Returns the number of bytes read, which is short at the end of a segment's part in the file. */
size_t image_read(const struct image *image, uint64_t address, void *buffer, size_t size);

#endif
