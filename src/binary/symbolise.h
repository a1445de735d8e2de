/* Names, files, lines and inlined frames, from symbols and DWARF. */
#ifndef BINARY_SYMBOLISE_H
#define BINARY_SYMBOLISE_H

#include "binary/module.h"

struct symboliser;

struct source_frame {
	const char *function; /* demangled, without parameters; NULL if unknown */
	const char *file;
	uint64_t offset; /* of ADDRESS in the function that holds the code */
	uint32_t line;
	bool inlined;
};

/*
 * Names ADDRESS, innermost inlined frame first, and returns how many frames that took: at least 1.
 * RETURNED says that it follows a call. The strings live as long as the module. Cached.
 */
size_t module_symbolise(struct module *module, uint64_t address, bool returned,
			struct source_frame *frames, size_t capacity);

void symboliser_free(struct symboliser *symboliser);

#endif
